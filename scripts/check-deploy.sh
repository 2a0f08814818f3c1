#!/bin/sh
# Validates the files in deploy/ that no Go test runs. It passes over a check whose
# program is missing, unless VIEWTALLY_NO_SKIP is set.
set -eu
cd "$(dirname "$0")/../deploy"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

have() {
	"$@" >/dev/null 2>&1 && return
	echo "check-deploy.sh: \"$*\" does not work here, so its check is not run" >&2
	[ -z "${VIEWTALLY_NO_SKIP:-}" ] || exit 1
	return 1
}

for script in packages/*.sh compose/*.sh ../scripts/package.sh; do
	sh -n "$script"
done

if have systemd-analyze --version; then
	# It wants the programs to be installed, and only warns of a misspelt setting.
	for unit in systemd/*.service; do
		sed 's|^ExecStart=/usr/bin/[a-z-]*|ExecStart=/bin/true|' "$unit" >"$work/${unit##*/}"
	done
	complaints=$(systemd-analyze verify "$work"/*.service 2>&1) || complaints="viewtally units: $complaints"
	if echo "$complaints" | grep viewtally; then exit 1; fi
fi

compose="docker compose"
$compose version >/dev/null 2>&1 || compose=docker-compose
if have $compose version; then
	sh compose/passwords.sh >"$work/env"
	$compose --file compose/compose.yaml --env-file "$work/env" config --quiet
fi

if have kubectl version --client; then kubectl kustomize kubernetes >/dev/null; fi
if have promtool --version; then promtool check rules prometheus/alerts.yaml; fi
