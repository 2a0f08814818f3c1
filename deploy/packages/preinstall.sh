#!/bin/sh
set -e
getent passwd "${PACKAGE}" >/dev/null ||
	useradd --system --user-group --no-create-home --home-dir "/var/lib/viewtally/${PART}" --shell /usr/sbin/nologin "${PACKAGE}"
