#!/bin/sh
# Unpacks Debian 11's lldb 16 into the cache, and prints its path. It embeds Python 3.9, as Xcode's
# lldb does and no lldb of Debian 12 or conda-forge does. Needs no root.
set -eu

home=${XDG_CACHE_HOME:-$HOME/.cache}/lldb-helpers/lldb-16
packages="lldb-16 liblldb-16 python3-lldb-16 libllvm16 libclang-cpp16 libffi7 libssl1.1 libmpdec3"
packages="$packages libpython3.9 libpython3.9-minimal libpython3.9-stdlib python3-tabulate"

# The machine's own mirror, with lists of our own.
apt_for_bullseye() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" \
        -o Dir::Cache="$work" "$@" >&2
}

if [ ! -d "$home" ]; then
    mkdir -p "$(dirname "$home")"
    work=$(mktemp -d "$home.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p lists/partial archives/partial root/bin
    touch status
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    keys=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "deb [signed-by=$keys] ${mirror:?run apt-get update first} bullseye main" >sources.list
    apt_for_bullseye update
    # shellcheck disable=SC2086
    apt_for_bullseye download $packages
    for package in ./*.deb; do dpkg -x "$package" root; done
    cat >root/bin/lldb <<'WRAPPER'
#!/bin/sh
usr=$(dirname "$(dirname "$(readlink -f "$0")")")/usr
export LD_LIBRARY_PATH="$usr/lib/x86_64-linux-gnu" PYTHONHOME="$usr"
export PYTHONPATH="$usr/lib/llvm-16/lib/python3.9/dist-packages:$usr/lib/python3/dist-packages"
export LLDB_DEBUGSERVER_PATH="$usr/lib/llvm-16/bin/lldb-server"
exec "$usr/lib/llvm-16/bin/lldb" "$@"
WRAPPER
    chmod +x root/bin/lldb
    mv -T root "$home"
fi
echo "$home/bin/lldb"
