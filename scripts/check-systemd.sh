#!/bin/sh
# Installs both debs in a container with a real systemd and no network, and checks that
# the hub takes port 443, and that each service comes back after a crash. Run it as root:
#
#   TARGETS=linux/amd64 scripts/package.sh
#   debootstrap --variant=minbase --include=systemd,systemd-sysv bookworm /tmp/debian
#   scripts/check-systemd.sh /tmp/debian dist/*_amd64.deb
set -eu

boot() {
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	cp -a "$1" "$work/root"
	shift
	check=$work/root/check
	mkdir "$check"
	cp "$@" "$0" "$(dirname "$0")/../examples/access.log" "$check"
	cat >"$work/root/etc/systemd/system/check.service" <<-END
		[Unit]
		Wants=multi-user.target
		After=multi-user.target
		SuccessAction=poweroff
		FailureAction=poweroff
		[Service]
		Type=oneshot
		TimeoutStartSec=5min
		ExecStart=/bin/sh /check/check-systemd.sh --inside
		StandardOutput=file:/check/output
	END
	systemd-nspawn --quiet --directory "$work/root" --private-network --register=no --keep-unit --link-journal=no \
		--console=passive --boot systemd.unit=check.service systemd.show_status=no
	cat "$check/output"
	[ -e "$check/passed" ]
}

# await runs a command until it succeeds.
await() {
	for _ in $(seq 150); do
		if "$@" >/dev/null 2>&1; then return; fi
		sleep 0.2
	done
	echo "still failing: $*"
	journalctl --no-pager --lines 40 --unit 'viewtally-*'
	exit 1
}

has() { [ "$(systemctl show --value --property "$2" "$1")" = "$3" ]; }

# counts compares the hub's ranking with a count from scratch.
counts() {
	viewtally batch run
	[ "$(viewtally top --csv)" = "$(viewtally report --csv $log)" ]
}

play() {
	echo "192.0.2.1 - - [02/Nov/2026:10:00:00 +0000] \"GET /$1.mp4 HTTP/1.1\" 200 9000000 \"-\" \"VLC/3.0\"" >>$log
}

inside() {
	systemctl --version | head -n 1
	dpkg --install /check/*.deb >/dev/null
	log=/var/log/nginx/access.log
	install -D -g adm -m 640 /check/access.log $log
	printf 'websocket = "0.0.0.0:443"\nadvertise = "wss://127.0.0.1"\n' >>/etc/viewtally/hub.toml
	systemctl enable --now viewtally-hub
	await viewtally invite edge1 --out /check/edge1.invite
	install -o viewtally-agent -m 600 /check/edge1.invite /etc/viewtally/agent.invite
	systemctl enable --now viewtally-agent
	await counts
	journalctl --no-pager --output cat --unit viewtally-agent | grep 'url=wss://127.0.0.1'

	for unit in viewtally-agent viewtally-hub; do
		restarts=0
		for signal in SIGBUS SIGSEGV SIGKILL; do
			systemctl kill --kill-who=main --signal=$signal $unit
			play $unit-after-$signal
			restarts=$((restarts + 1))
			await has $unit NRestarts $restarts
			await counts
			echo "$unit came back after $signal"
		done
	done

	for part in agent hub; do
		echo 'misspelt = true' >>/etc/viewtally/$part.toml
		systemctl restart viewtally-$part
		await has viewtally-$part ActiveState failed
		has viewtally-$part ExecMainStatus 2
		echo "viewtally-$part stays down with a misspelt setting"
	done
	viewtally report $log | grep after-
	touch /check/passed
}

case ${1:-} in
--inside) inside ;;
'') echo "usage: check-systemd.sh ROOT DEB..." >&2 && exit 2 ;;
*) boot "$@" ;;
esac
