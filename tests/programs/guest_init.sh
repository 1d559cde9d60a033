#!/bin/busybox sh
# PID 1 of the test guest. The kernel's command line sets $cgroups. If this ends, so does QEMU.
# shellcheck shell=dash disable=SC2154
set -e
export PATH=/usr/local/bin:/bin HOME=/root LANG=C.UTF-8

# Containers need pivot_root, which refuses to leave the initramfs's own mount.
if [ "${1-}" != moved ]; then
	/bin/busybox --install -s /bin
	mount --bind / /mnt
	cd /mnt
	mount --move . /
	exec chroot . /init moved
fi

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
ln -s /proc/self/fd /dev/fd
chmod 1777 /tmp /dev/shm
hostname guest
ip link set lo up

for module in /modules/*; do
	[ ! -e "$module" ] || insmod "$module"
done
rm -rf /modules

# The layouts are systemd's.
cd /sys/fs/cgroup
if [ "$cgroups" = v2 ]; then
	mount -t cgroup2 -o nsdelegate cgroup2 "$PWD"
else
	mount -t tmpfs -o mode=755 tmpfs "$PWD"
	cd /sys/fs/cgroup
	for names in cpu,cpuacct cpuset memory blkio pids devices freezer net_cls,net_prio perf_event; do
		mkdir "$names"
		# Debian's 6.12 is built without the v1 memory and cpuset controllers.
		mount -t cgroup -o "$names" cgroup "$names" || rmdir "$names"
	done
	ln -s cpu,cpuacct cpu
	ln -s cpu,cpuacct cpuacct
	mkdir systemd
	mount -t cgroup -o none,name=systemd cgroup systemd
	if [ "$cgroups" = hybrid ]; then
		mkdir unified
		mount -t cgroup2 cgroup2 unified
	fi
fi
cd /

until port=$(ls /dev/vport*p1 2>/dev/null); do
	sleep 0.05
done
# The shell stays, to reap orphans.
guest_agent "$port"
exit
