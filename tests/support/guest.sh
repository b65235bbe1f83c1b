#!/bin/bash
# guest.sh COMMAND...   Run COMMAND as root in a multi-node NUMA guest (emulated by QEMU, with no
# network device), in the current directory, and return its exit status.
# 124 = timed out, 125 = the guest gave no status. stdin is /dev/null.
# The host's files are seen under a throw-away overlay; only the current directory is written through.
#
# Needs: apt-get install --no-install-recommends qemu-system-x86 busybox-static cpio zstd xz-utils
#   GUEST_TOPO     four (default) | sparse | wide (68 nodes)
#   GUEST_KERNEL   see guest-kernel.sh       GUEST_ENV      more variable names to pass in
#   GUEST_TIMEOUT  seconds (300)             GUEST_APPEND   kernel arguments
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: guest.sh COMMAND..." >&2; exit 125; }
[ "$PWD" != / ] || { echo "guest.sh: will not share / writable" >&2; exit 125; }
here=$(dirname "$0")
k=$(bash "$here/guest-kernel.sh") || exit 125
run=$(mktemp -d /tmp/guest.XXXXXX)
qemu=
trap '[ -z "$qemu" ] || kill "$qemu" 2>/dev/null; rm -rf "$run"' EXIT

mkdir -p "$run"/i/{bin,dev,proc,sys,lower,rw,new}
cp "$(command -v busybox)" "$run/i/bin/"; cp -r "$k/mods" "$run/i/"
printf %s "$PWD" >"$run/i/dir"
{
  for v in PATH HOME XDG_CACHE_HOME LANG CI VIRTUAL_ENV PYTHONPATH ${GUEST_ENV:-}; do
    [ -z "${!v+x}" ] || printf 'export %s=%q\n' "$v" "${!v}"
  done
  printf 'cd %q || exit 125\nexec' "$PWD"; printf ' %q' "$@"; echo
} >"$run/i/job"
install -m 755 "$here/guest-init.sh" "$run/i/init"
(cd "$run/i"; find . | cpio -o -H newc --quiet) >"$run/initrd"

# Linux numbers nodes in ACPI SRAT order, CPU entries first, whatever QEMU's nodeid
# says. A socket that is declared but empty reserves an id for a node with no CPU.
a=() total=0
node() { # id MiB [socket]
  local spec=node,nodeid=$1
  if [ "$2" -gt 0 ]; then
    a+=(-object "memory-backend-ram,id=m$1,size=$2M"); spec+=,memdev=m$1; total=$((total + $2))
  fi
  a+=(-numa "$spec")
  [ -z "${3:-}" ] || a+=(-numa "cpu,node-id=$1,socket-id=$3")
}
plug() { a+=(-device "qemu64-x86_64-cpu,socket-id=$1,core-id=0,thread-id=0"); }
# With more than 8 possible CPUs Linux uses physical APIC addressing. In logical
# mode, a gap in the APIC ids hangs Linux 6.1 on QEMU 7.2.
sockets() { # first unused socket
  a+=(-smp 2,maxcpus=9,sockets=9,cores=1,threads=1)
  for s in $(seq "$1" 8); do a+=(-numa "cpu,node-id=0,socket-id=$s"); done
}
dist() { a+=(-numa "dist,src=$1,dst=$2,val=$3"); }
case ${GUEST_TOPO:-four} in
  four)   # 0, 1: CPU and memory; 2: memory only; 3: CPU only
    node 0 768 0; node 1 768 1; node 2 256 2; node 3 0 3; plug 3; sockets 4
    dist 0 1 21; dist 0 2 30; dist 0 3 25; dist 1 2 17; dist 1 3 12; dist 2 3 35 ;;
  sparse) # online: 0, 1, 4. ROCm may load on any of them, and must leave it room for first touch.
    node 0 768 0; node 1 768 1; node 2 0 2; node 3 0 3; node 4 768 4; plug 4; sockets 5 ;;
  wide)   # 0, 1: CPU and memory; 2..67: memory only
    a+=(-smp 2,sockets=2,cores=1,threads=1)
    node 0 768 0; node 1 512 1; for n in $(seq 2 67); do node "$n" 32; done ;;
  *) echo "guest.sh: unknown GUEST_TOPO" >&2; exit 125 ;;
esac
for n in 0 1; do  # a PCI device on each of nodes 0 and 1: 0000:41:00.0, 0000:81:00.0
  a+=(-device "pxb-pcie,id=pxb$n,bus=pcie.0,bus_nr=$((64 + 64 * n)),numa_node=$n"
      -device "pcie-root-port,id=rp$n,bus=pxb$n,chassis=$((n + 1))"
      -device "virtio-rng-pci,bus=rp$n")
done
mkfifo "$run/out" "$run/err"
for p in out err rc; do
  a+=(-chardev "file,id=$p,path=$run/$p" -device "virtserialport,chardev=$p,name=$p")
done
cat "$run/out" & c1=$!
cat "$run/err" >&2 & c2=$!
exec 8>"$run/out" 9>"$run/err"  # so that the readers end even if QEMU never starts
console=$run/console
timeout -k 5 "${GUEST_TIMEOUT:-300}" qemu-system-x86_64 \
  -nodefaults -no-user-config -display none -nic none -no-reboot \
  -machine q35,sata=off,smbus=off -accel tcg,thread=multi \
  -cpu qemu64,vendor=GenuineIntel,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdtscp -m "${total}M" \
  -kernel "$k/kernel" -initrd "$run/initrd" -serial "file:$console" \
  -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check lpj=10000000 ${GUEST_APPEND:-}" \
  -fsdev local,id=root,path=/,security_model=none,readonly=on,multidevs=remap \
  -device virtio-9p-pci,bus=pcie.0,fsdev=root,mount_tag=root \
  -fsdev "local,id=cwd,path=${PWD//,/,,},security_model=none,multidevs=remap" \
  -device virtio-9p-pci,bus=pcie.0,fsdev=cwd,mount_tag=cwd \
  -device virtio-serial-pci,bus=pcie.0,max_ports=4 "${a[@]}" </dev/null &
qemu=$! status=0
wait "$qemu" || status=$?
qemu=; exec 8>&- 9>&-; wait "$c1" "$c2" || true
[ ! -s "$run/rc" ] || exit "$(cat "$run/rc")"
echo "guest.sh: no exit status from the guest (QEMU: $status); the console ended with:" >&2
grep -av '] *? ' "$console" | tail -n 40 >&2 || true
[ "$status" != 124 ] || exit 124
exit 125
