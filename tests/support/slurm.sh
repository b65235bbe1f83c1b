#!/bin/bash
# [MORE_SLURM_CONF=LINES] slurm.sh COMMAND...
# Runs COMMAND beside a private Slurm of two nodes, n1 and n2, each with two make-believe GPUs.
# All of it lives in a network namespace that has only loopback. Needs root, and Debian's
# slurmctld, slurmd, slurm-client, munge and iproute2.
set -eu
[ -n "${IN_SLURM_NAMESPACE:-}" ] || IN_SLURM_NAMESPACE=1 exec unshare --net bash "$0" "$@"
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # With only 127.0.0.1, getaddrinfo(AI_ADDRCONFIG) finds nothing.

home=$(mktemp -d)
daemons=()

start() {
  local log=$1
  shift
  "$@" </dev/null >"$home/$log.log" 2>&1 &
  daemons=($! "${daemons[@]}")
}

eventually() {
  for _ in $(seq 300); do
    "$@" && return
    sleep 0.1
  done
  tail -n 15 "$home"/*.log >&2
  return 1
}

both_nodes_idle() { [ "$(sinfo --noheader --partition=ci --format='%D %t' 2>/dev/null)" = "2 idle" ]; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }

stop() {
  for daemon in "${daemons[@]}"; do
    kill "$daemon" 2>/dev/null && wait "$daemon" || true
  done
  rm -rf "$home"
}
trap stop EXIT

chmod 755 "$home"
mkdir "$home"/{state,n1,n2}
touch "$home"/gpu{0,1}
echo "Name=gpu File=$home/gpu[0-1]" >"$home/gres.conf"
host=$(hostname -s)
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=ci
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$home/munge.sock
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/%n
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=3
NodeName=DEFAULT CPUs=$(nproc) Gres=gpu:2
NodeName=n1 NodeHostname=$host NodeAddr=127.0.0.1 Port=17001
NodeName=n2 NodeHostname=$host NodeAddr=127.0.0.1 Port=17002
PartitionName=ci Nodes=n1,n2 Default=YES State=UP
PartitionName=second Nodes=n2 State=UP
${MORE_SLURM_CONF:-}
CONF

mungekey --create --keyfile="$home/munge.key"
start munged munged --foreground --key-file="$home/munge.key" --socket="$home/munge.sock" \
  --pid-file="$home/munge.pid" --seed-file="$home/munge.seed"
eventually test -S "$home/munge.sock"
start slurmctld slurmctld -D
start n1 slurmd -D -N n1
start n2 slurmd -D -N n2
eventually both_nodes_idle

status=0
"$@" || status=$?
# A job's slurmstepd would outlive the daemons.
scancel --user=root
eventually queue_is_empty
exit $status
