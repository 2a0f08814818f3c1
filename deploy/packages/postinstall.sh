#!/bin/sh
# A first install starts nothing; an upgrade restarts what was running.
set -e
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart "viewtally-${PART}.service" || true
fi
