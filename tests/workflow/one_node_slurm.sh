#!/usr/bin/env bash
# one_node_slurm.sh STATE_FOLDER COMMAND...: run a command beside a throwaway Slurm cluster.
#
# The cluster has namespaces of its own. Its network is loopback alone, its configuration is
# mounted over /etc/slurm for its own processes only, and every daemon dies with the command.
set -euo pipefail

if [ $$ != 1 ]; then
    exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

state=$1
shift
host=$(hostname -s)
mkdir -p "$state"/{etc,controller,node}

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # Slurm resolves no name without a second address

# Munge wants every folder above its socket to be open to all.
mount -t tmpfs -o mode=755 tmpfs /run
mungekey --create --keyfile /run/munge.key
munged --key-file /run/munge.key --socket /run/munge.socket --pid-file /run/munge.pid \
    --log-file /run/munge.log --seed-file /run/munge.seed

cat >"$state/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=/run/munge.socket
SlurmUser=root
SlurmdUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=$host Default=YES State=UP
CONF
mount --bind "$state/etc" /etc/slurm
slurmctld
slurmd

for _ in {1..60}; do
    [ "$(sinfo --noheader --format %T)" = idle ] && break
    sleep 0.5
done
"$@"
