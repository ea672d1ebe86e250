#!/bin/sh
# Installs lldb_helpers for the current user; `install.sh --uninstall` removes it.
if ! command -v python3 >/dev/null; then
    echo "install.sh: python3 was not found; install Python 3.9 or later" >&2
    exit 2
fi
exec python3 -B "$(dirname "$0")/scripts/installer.py" "$@"
