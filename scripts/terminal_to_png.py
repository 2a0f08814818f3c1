"""Draws the output of `tmux capture-pane -p -e -N` as a picture, with Chromium.

Usage: terminal_to_png.py OUT.png [light]
"""
import html
import os
import re
import subprocess
import sys
import tempfile
import unicodedata

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 20, 14
EIGHTHS = " ▁▂▃▄▅▆▇█"
BASIC = "000000 cd3131 0dbc79 b5a000 2472c8 bc3fbc 11a8cd e5e5e5".split()
SWITCHES = {1: {"bold": 1}, 2: {"faint": 1}, 22: {"bold": 0, "faint": 0}, 7: {"reverse": 1},
            27: {"reverse": 0}, 39: {"ink": None}, 49: {"paper": None}}


def colour(index):
    if index < 16:
        return "#" + BASIC[index % 8]
    if index >= 232:
        return "#" + "%02x" % (8 + 10 * (index - 232)) * 3
    levels = ((index - 16) // 6**power % 6 for power in (2, 1, 0))
    return "#" + "".join("%02x" % (level and 55 + 40 * level) for level in levels)


def apply(pen, parameters):
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            pen.clear()
        elif code in (38, 48):
            next(codes)  # 5, for the 256 colours
            pen["ink" if code == 38 else "paper"] = colour(next(codes))
        elif 30 <= code <= 37:
            pen["ink"] = colour(code - 30)
        else:
            pen.update(SWITCHES.get(code, {}))


def cell(char, width, x, y, pen, ink, paper):
    ink, paper = pen.get("ink") or ink, pen.get("paper") or paper
    if pen.get("reverse"):
        ink, paper = paper, ink
    drawn = f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{paper}"/>'
    if char in EIGHTHS:  # terminals draw these themselves, to fill the cell
        height = CELL_HEIGHT * EIGHTHS.index(char) / 8
        return drawn + f'<rect x="{x}" y="{y + CELL_HEIGHT - height}" width="{width}" height="{height}" fill="{ink}"/>', ""
    return drawn, (f'<text x="{x}" y="{y + 15}" fill="{ink}" opacity="{0.55 if pen.get("faint") else 1}" '
                   f'font-weight="{700 if pen.get("bold") else 400}">{html.escape(char)}</text>')


def main(out, theme="dark"):
    ink, paper = ("#1c2430", "#ffffff") if theme == "light" else ("#dfe3ea", "#14181f")
    cells, pen, width, y = [], {}, 0, MARGIN
    for line in sys.stdin.read().splitlines():
        x = MARGIN
        for parameters, char in re.findall("\x1b\\[([0-9;]*)m|(.)", line):
            if not char:
                apply(pen, parameters)
                continue
            step = CELL_WIDTH * (2 if unicodedata.east_asian_width(char) in "WF" else 1)
            cells.append(cell(char, step, x, y, pen, ink, paper))
            x += step
        width, y = max(width, x + MARGIN), y + CELL_HEIGHT
    height = y + MARGIN
    shapes, letters = zip(*cells)
    with tempfile.TemporaryDirectory() as work:
        with open(f"{work}/page.html", "w", encoding="utf-8") as page:
            page.write(f'<meta charset="utf-8"><body style="margin:0;overflow:hidden;background:{paper}">'
                       f'<svg width="{width}" height="{height}" font-family="DejaVu Sans Mono" font-size="15">'
                       f'{"".join(shapes + letters)}</svg>')
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium will not start as root otherwise
        subprocess.run(["chromium", "--headless", *sandbox, "--disable-background-networking", "--disable-lcd-text",
                        f"--user-data-dir={work}/profile", f"--window-size={width},{height + 200}",
                        f"--screenshot={work}/shot.png", f"file://{work}/page.html"], check=True, capture_output=True)
        # The window is taller than its page, by an amount that depends on the version.
        subprocess.run(["convert", f"{work}/shot.png", "-crop", f"{width}x{height}+0+0", "+repage", "-strip", out], check=True)


main(*sys.argv[1:])
