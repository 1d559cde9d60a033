#!/bin/bash
# Usage: sshd_start.sh SSHD DIR BIN
# Starts SSHD on loopback, in private PID, mount and network namespaces that the caller has made.
# It replaces the users there: root has the key, in DIR/client, and so has any user of
# `ssh -F DIR/client/.ssh/config`. The alias "far" logs in to DIR/far, with BIN in its PATH, as
# the user "far", whose password is "sesame".
set -euo pipefail
sshd=$1 dir=$2 bin=$3

if (($(grep -c : /proc/net/dev) != 1)); then
	echo "${0##*/}: this is not a private network namespace" >&2
	exit 1
fi
mkdir -p "$dir/client/.ssh" "$dir/far"
cd "$dir"
chown 65534 far
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f client/key
chown 65534 client/key
echo "far,127.0.0.1,::1 $(<host_key.pub)" >client/known_hosts

cat >users <<END
root:*:0:0::$dir/client:/bin/sh
sshd:*:990:65534::/run/sshd:/usr/sbin/nologin
far:$(openssl passwd -6 sesame):65534:65534::$dir/far:/bin/bash
shut:*:65533:65534::/:/usr/sbin/nologin
END
cat >sshd_config <<END
ListenAddress 127.0.0.1
ListenAddress ::1
HostKey $dir/host_key
AuthorizedKeysFile $dir/client/key.pub
PidFile $dir/sshd.pid
StrictModes no
KbdInteractiveAuthentication no
SetEnv PATH=$bin:/usr/bin:/bin ASAN_OPTIONS=intercept_tls_get_addr=0:log_path=$dir/far/sanitizer UBSAN_OPTIONS=log_path=$dir/far/sanitizer
END
cat >client/.ssh/config <<END
Host far
HostName 127.0.0.1
Host *
User far
IdentityFile $dir/client/key
IdentityAgent none
UserKnownHostsFile $dir/client/known_hosts
KexAlgorithms curve25519-sha256
END
chmod -R go+rX client/.ssh client/known_hosts

mount --bind users /etc/passwd
mount -t tmpfs -o mode=755 run /run
mkdir /run/sshd
ip link set lo up
"$sshd" -f "$dir/sshd_config" -E "$dir/sshd.log" </dev/null >/dev/null
# It writes this once it listens.
for _ in $(seq 3000); do
	[[ ! -s sshd.pid ]] || exit 0
	sleep 0.01
done
cat sshd.log >&2
exit 1
