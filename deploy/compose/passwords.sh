#!/bin/sh
# Prints new passwords for the cluster: sh passwords.sh > .env
# Each starts with a letter, or nats-server would take it for a number.
for name in SYSTEM ROUTE HUB ADMIN READER EDGE1; do
	echo "${name}_PASSWORD=p$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')"
done
