#!/usr/bin/env bash
# Installs what `pytest -m emulated` needs besides the parts of .ci/run. It is for Debian on x86-64, as root.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
parts=${XDG_CACHE_HOME:-$HOME/.cache}/perfplan-emulated

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    cpio gcc-mingw-w64-x86-64-win32 kmod qemu-system-x86 wine wine64 >/dev/null
rm -rf "$parts" && mkdir -p "$parts" && cd "$parts"

# The kernel and sudo are only unpacked, since they are for the emulated machine and not for this one.
apt-get download -qq sudo "$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2 }')"
dpkg-deb --extract sudo_*.deb sudo
dpkg-deb --extract linux-image-*.deb kernel
depmod --basedir kernel "$(ls kernel/lib/modules)"
rm ./*.deb

micromamba create --quiet --yes --prefix "$parts/python" --platform win-64 --channel conda-forge python=3.11
# pip would judge a marker such as `sys_platform == 'linux'` by this system.
python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
    <"$checkout/pyproject.toml" | grep -v "== 'linux'" >requirements.txt
"$checkout/dev" pip install --quiet --requirement requirements.txt --target python/Lib/site-packages \
    --platform win_amd64 --python-version 3.11 --only-binary :all:
x86_64-w64-mingw32-gcc -shared "$checkout/tests/standins/bcryptprimitives.c" -o python/bcryptprimitives.dll -ladvapi32
x86_64-w64-mingw32-gcc "$checkout/tests/standins/replay.c" -o replay.exe
WINEPREFIX=$parts/wine WINEDEBUG=-all wineboot --init
