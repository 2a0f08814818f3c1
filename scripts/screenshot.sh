#!/bin/sh
# Makes docs/dashboard.png from the real demo. Needs tmux, Python 3, Chromium,
# ImageMagick and the DejaVu Sans Mono font.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
screen() { tmux -u -f /dev/null -S "$work/socket" "$@"; }
trap 'screen send-keys q || true; rm -rf "$work"' EXIT

go build -o "$work/viewtally" ./cmd/viewtally
screen new-session -d -x 140 -y 38 'sleep 1' \; set -g window-style bg=black \; \
	respawn-pane -k "env -u NO_COLOR TERM=xterm-256color $work/viewtally demo"
tries=0
until screen capture-pane -p | grep -q 'goes offline'; do
	[ $((tries += 1)) -le 120 ] || { echo "the demo never got to its viral video" >&2; exit 1; }
	sleep 0.5
done
sleep 4 # well between two recounts, so that there are estimates to see
screen capture-pane -p -e -N | python3 scripts/terminal_to_png.py docs/dashboard.png
