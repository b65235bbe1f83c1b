#!/bin/bash
# guest-kernel.sh   Unpack a Debian kernel into the cache, unless it is there, and print its folder.
# Nothing is installed.
#   GUEST_KERNEL   Debian meta-package (linux-image-6.12-amd64, or else linux-image-amd64)
set -euo pipefail
cache=${XDG_CACHE_HOME:-$HOME/.cache}/planrunner-tests/guest
folder=$cache/${GUEST_KERNEL:-default}
modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci
         virtio_console netfs fscache 9pnet 9pnet_virtio 9p overlay)

package_behind() { apt-cache depends "$1" 2>/dev/null | awk '/Depends: linux-image/ {print $2}'; }

compressed_elf() {  # where the x86 boot protocol puts it
  python3 - "$1" <<'PY'
import struct, sys
image = open(sys.argv[1], "rb").read()
offset, size = struct.unpack_from("<II", image, 0x248)
offset += (image[0x1F1] + 1) * 512
sys.stdout.buffer.write(image[offset:offset + size - 4])
PY
}

fetch() {
  local package file order=10 unpack=xz
  package=$(package_behind "${GUEST_KERNEL:-linux-image-6.12-amd64}") || true
  [ -n "$package${GUEST_KERNEL:-}" ] || package=$(package_behind linux-image-amd64) || true
  [ -n "$package" ] || { echo "guest-kernel.sh: apt knows no such kernel; run apt-get update" >&2; exit 1; }
  rm -rf "$cache/partial"; mkdir -p "$cache/partial/kept/mods"; cd "$cache/partial"
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" >&2
  dpkg-deb -x ./*.deb files
  for module in "${modules[@]}"; do  # numbered in loading order; an absent one is built in
    order=$((order + 1))
    file=$(find files -name "$module.ko" -o -name "$module.ko.xz")
    [ -z "$file" ] || xz -dcf "$file" >"kept/mods/$order-$module.ko"
  done
  if grep -q ^CONFIG_PVH=y files/boot/config-*; then
    # Boot the bare ELF: an emulated CPU is slow to decompress it.
    if grep -q ^CONFIG_KERNEL_ZSTD=y files/boot/config-*; then unpack=zstd; fi
    compressed_elf files/boot/vmlinuz-* | "$unpack" -dc >kept/kernel
  else
    cp files/boot/vmlinuz-* kept/kernel
  fi
  mv -T kept "$folder"
  cd /; rm -rf "$cache/partial"
}

if [ ! -d "$folder" ]; then
  mkdir -p "$cache"
  exec 9>"$cache/lock"; flock 9
  [ -d "$folder" ] || fetch
fi
echo "$folder"
