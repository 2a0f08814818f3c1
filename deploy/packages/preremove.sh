#!/bin/sh
# The data in /var/lib/viewtally stays, and so does the user that owns it.
set -e
case "$1" in
remove | 0) # as dpkg and rpm say that this is no upgrade
	if [ -d /run/systemd/system ]; then
		systemctl disable --now "viewtally-${PART}.service" || true
	fi
	;;
esac
