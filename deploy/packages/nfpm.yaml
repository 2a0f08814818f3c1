# Both packages. scripts/package.sh fills in each ${NAME}.
name: ${PACKAGE}
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: web
maintainer: The viewtally project
description: Counts video views from web servers' logs (${SUMMARY})
contents:
  - {src: "${PACKAGE}", dst: "/usr/bin/${PACKAGE}", file_info: {mode: 0755}}
  - {src: "viewtally-${PART}.service", dst: "/usr/lib/systemd/system/viewtally-${PART}.service", file_info: {mode: 0644}}
  # Settings may hold a token or a webhook's secret address.
  - {src: "${PART}.toml", dst: "/etc/viewtally/${PART}.toml", type: config|noreplace, file_info: {mode: 0640, group: "${PACKAGE}"}}
  - {src: "completions/${PACKAGE}.bash", dst: "/usr/share/bash-completion/completions/${PACKAGE}", file_info: {mode: 0644}}
  - {src: "completions/${PACKAGE}.fish", dst: "/usr/share/fish/vendor_completions.d/${PACKAGE}.fish", file_info: {mode: 0644}}
  - {src: "completions/${PACKAGE}.zsh", dst: "/usr/share/zsh/vendor-completions/_${PACKAGE}", packager: deb, file_info: {mode: 0644}}
  - {src: "completions/${PACKAGE}.zsh", dst: "/usr/share/zsh/site-functions/_${PACKAGE}", packager: rpm, file_info: {mode: 0644}}
  - {src: "docs/*.md", dst: "/usr/share/doc/${PACKAGE}/", file_info: {mode: 0644}}
scripts:
  preinstall: preinstall.sh
  postinstall: postinstall.sh
  preremove: preremove.sh
overrides:
  deb: {depends: [passwd]}
  rpm: {depends: [shadow-utils]}
