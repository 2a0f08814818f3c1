#!/bin/sh
# Builds the deb and rpm packages and the tarballs.
#
#   scripts/package.sh [VERSION]
#
# VERSION defaults to the last tag. TARGETS lists the systems to build for, and
# DIST is the folder for the results.
set -eu
cd "$(dirname "$0")/.."
root=$PWD
targets=${TARGETS:-linux/amd64 linux/arm64 linux/arm darwin/arm64}
version=${1:-$(git describe --tags --match 'v[0-9]*' 2>/dev/null || echo "0.0.0+$(git rev-parse --short HEAD)")}
version=$(echo "${version#v}" | sed 's/-\([0-9]*\)-g/+\1.g/; s/-/~/g') # neither deb nor rpm takes a dash
case $version in
[!0-9]* | *[!0-9A-Za-z.+~]*) echo "package.sh: \"$version\" is not a version; give one such as 1.2.0" >&2 && exit 2 ;;
esac
mkdir -p "${DIST:=dist}"
dist=$(cd "$DIST" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CGO_ENABLED=0
PATH=$PATH:$work/tools
command -v nfpm >/dev/null || GOBIN=$work/tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2

build() { go build -trimpath -ldflags "-s -w -X github.com/viewtally/viewtally/internal/version.release=$version" "$@"; }
build -o "$work/tools/" ./cmd/viewtally ./cmd/viewtally-agent # to print their completions

# package NAME PART SUMMARY builds one program's files for $os and $arch.
package() (
	name=$1_${version}_${os}_$arch
	mkdir -p "$work/$name/completions"
	GOOS=$os GOARCH=$arch GOARM=6 build -o "$work/$name/" "./cmd/$1"
	cp -R docs "deploy/systemd/viewtally-$2.service" "deploy/systemd/$2.toml" "$work/$name"
	cd "$work/$name"
	for shell in bash fish zsh; do
		"$work/tools/$1" completion $shell >"completions/$1.$shell"
	done
	tar -C "$work" -czf "$dist/$name.tar.gz" "$name"
	[ "$os" = linux ] || return 0

	for template in "$root"/deploy/packages/*; do
		sed "s/\${PACKAGE}/$1/g; s/\${PART}/$2/g; s/\${SUMMARY}/$3/; s/\${VERSION}/\"$version\"/; s/\${ARCH}/$arch/; s/^arch: arm$/arch: arm6/" \
			"$template" >"${template##*/}"
	done
	for format in deb rpm; do
		nfpm package --packager $format --target "$dist" >/dev/null
	done
)

for target in $targets; do
	os=${target%/*} arch=${target#*/}
	package viewtally-agent agent "the agent alone"
	# A hub maps its generations into memory, which takes 64 bits.
	[ "$arch" = arm ] || package viewtally hub "hub, commands and dashboard"
done
cd "$dist"
shasum=$(command -v sha256sum || echo "shasum -a 256")
$shasum viewtally*[_-]"$version"[_-]* | tee SHA256SUMS
