#!/bin/sh
# Installs what a make target needs and lacks: `setup.sh TIER`, for check, demo, test, all or arm64.
set -eu

packages="python3 python3-psutil python3-tabulate lldb-19 python3-lldb-19 gcc libc6-dev llvm-19"
case ${1:-} in
check) packages="python3 python3-venv gcc libc6-dev binutils" ;;
demo) ;;
arm64) packages="qemu-system-arm e2fsprogs cpio xz-utils" ;;
test | all)
    packages="$packages python3-venv git llvm-14 llvm-16 llvm-22 clang-14 clang-19 clang-22 lld-19"
    packages="$packages llvm-14-dev llvm-16-dev llvm-19-dev llvm-22-dev libstdc++-12-dev"
    packages="$packages binutils gdb graphviz xz-utils zstd lz4 ca-certificates procps qemu-user"
    packages="$packages ninja-build libc++-19-dev libc++abi-19-dev libc6-dev-arm64-cross"
    packages="$packages python3-shtab bash-completion zsh"
    [ "$1" = test ] || packages="$packages flang-19 default-jdk-headless debootstrap patchelf lld-22 mlir-19-tools libclang-rt-19-dev ldc"
    # libmlir-19-dev would remove mlir-22-tools.
    [ "$1" = test ] || packages="$packages mlir-22-tools libmlir-22-dev"
    [ "$1" = test ] || packages="$packages clang-tidy-19 clang-tidy-22 libclang-19-dev cvise creduce"
    ;;
*)
    echo "setup.sh: unknown tier '${1:-}'; use check, demo, test, all or arm64" >&2
    exit 2
    ;;
esac

if ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "This isn't Debian 12, so nothing is installed for you. You need the equivalents of:"
    echo "  $packages"
    exit 0
fi

missing=
for package in $packages; do
    dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "setup.sh: packages are missing; as root, run: apt-get install$missing" >&2
        exit 1
    fi
    as_root=sudo
fi
echo "Installing with apt-get:$missing"
$as_root apt-get update -qq || echo "apt-get update failed; trying the package lists at hand"
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
