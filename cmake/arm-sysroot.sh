#!/usr/bin/env bash
# arm-sysroot.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 packages, and those that they depend on, into FOLDER. Apt keeps a state of
# its own for this, so nothing changes on the system.
set -euo pipefail
sysroot=$1
shift
[[ -f $sysroot/packages.txt && $(<"$sysroot/packages.txt") == "$*" ]] && exit

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$sysroot"
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$state"
  -o Dir::State="$state" -o Dir::State::status="$state/status")
chmod 755 "$state"
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "$@"
find "$state/archives" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb --extract {} "$sysroot"

# Absolute links would lead out of the folder.
find "$sysroot" -lname '/*' | while read -r link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
echo "$*" >"$sysroot/packages.txt"
