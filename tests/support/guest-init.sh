#!/bin/busybox sh
# The guest's first process: mounts the host's files, runs /job, reports its status and stops.
set -e
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
for module in /mods/*.ko; do [ ! -f "$module" ] || insmod "$module"; done

o=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $o,ro,cache=loose root /lower
mount -t tmpfs rw /rw; mkdir /rw/u /rw/w
mount -t overlay -o lowerdir=/lower,upperdir=/rw/u,workdir=/rw/w root /new
mount -t proc proc /new/proc; mount -t sysfs sys /new/sys
mount -t cgroup2 cg /new/sys/fs/cgroup; mount -t devtmpfs dev /new/dev
mkdir -p /new/dev/shm /new/dev/pts; ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin; ln -s fd/1 /new/dev/stdout; ln -s fd/2 /new/dev/stderr
mount -t tmpfs shm /new/dev/shm; mount -t devpts pts /new/dev/pts
cp /job /new/guest-job
mount -t 9p -o $o,cache=mmap cwd "/new$(cat /dir)"
ip link set lo up

port() { until p=$(grep -lx $1 /sys/class/virtio-ports/*/name 2>/dev/null); do sleep 0.05; done
         p=${p%/name}; echo /dev/${p##*/}; }
mkfifo /out /err; echo -1000 >/proc/self/oom_score_adj
cat /out >$(port out) & a=$!
cat /err >$(port err) & b=$!
set +e
(echo 0 >/proc/self/oom_score_adj; exec chroot /new /bin/bash /guest-job </dev/null >/out 2>/err)
rc=$?
for p in /proc/[0-9]*; do  # inside the guest: stragglers would hold the pipes open
  p=${p#/proc/}; case $p in 1|$a|$b) ;; *) kill -9 $p 2>/dev/null ;; esac
done
wait $a $b; sync
echo $rc >$(port rc)
reboot -f
