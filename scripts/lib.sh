# Shared by the scripts that install packages and build. Source it from bash.
# Everything here writes to standard error, so a caller's standard output stays its own.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

# Debian 12 packages. Never list one that starts a daemon: running a script must not leave a
# service behind. Such a package is to be unpacked under build/ instead.
# shellcheck disable=SC2034 # Read by the scripts that source this file.
{
	BUILD_PACKAGES=(
		gcc make libc6-dev autoconf automake autopoint gettext pkg-config
		libncurses-dev libinih-dev libcgroup-dev libjansson-dev libmnl-dev
		liburing-dev libzstd-dev libxxhash-dev
		libcurl4-openssl-dev libmicrohttpd-dev
		libbpf-dev clang-14 libdw-dev libiberty-dev
	)
	TEST_PACKAGES=(
		libcmocka-dev python3-pytest python3-pyte tmux procps iproute2 util-linux
		python3-pytest-xdist python3-xxhash python3-zstandard
		ncurses-term locales mandoc strace openssl ca-certificates ethtool
		zsh fish bash-completion
		libfuse3-dev lsof linux-perf nodejs
		cgroup-tools # It has no service.
		nftables # Its service is installed disabled, and is not started.
		iperf3 # Its service is installed disabled, and is not started.
		fio g++ # fio's service is installed disabled, and is not started.
	)
	GUEST_PACKAGES=(qemu-system-x86 libseccomp2 dmsetup xfsprogs btrfs-progs)
	# Unpacked by scripts/guest-fetch, not installed: kernel series, and packages.
	GUEST_PARTS=(6.1 6.12 busybox runc)
	LINT_PACKAGES=(clang-format-14 clang-tidy-14 shellcheck flake8 mypy python3-typeshed)
	PACKAGING_PACKAGES=(build-essential debhelper lintian git libcmocka-dev util-linux iproute2
		man-db locales zsh fish bash-completion)
	BENCH_PACKAGES=(python3 python3-pyte util-linux procps htop btop ethtool iproute2
		fio liburing-dev)
	CGTOP_PACKAGES=(libsystemd-shared) # For the systemd-cgtop that scripts/package-fetch unpacks.
	# For the sshd that scripts/package-fetch unpacks.
	SSH_PACKAGES=(openssh-client libwrap0 libpam0g libsystemd0 openssl iproute2)
	SCREENSHOT_PACKAGES=(python3 python3-pil fonts-dejavu-core tmux procps util-linux)
	FUZZ_PACKAGES=(g++ libclang-rt-14-dev llvm-14 python3-pytest python3-xxhash python3-zstandard)

	# Debian's python3-* packages are invisible to any other Python on PATH.
	PYTHON=/usr/bin/python3
}
export PYTHONDONTWRITEBYTECODE=1

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
	local output status=0
	output=$("$@" 2>&1 </dev/null) || status=$?
	((status == 0)) || printf '%s\n' "$output" >&2
	return "$status"
}

# install_packages PACKAGE...: installs those that are missing.
install_packages() {
	if ! command -v dpkg-query >/dev/null; then
		say "this is not Debian; going on as if it had the equivalents of: $*"
		return
	fi

	local known package missing=()
	known=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null) || true
	for package; do
		[[ $'\n'$known == *$'\n'"$package installed"* ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	say "installing missing Debian packages: ${missing[*]}"
	local advice="as root, run: apt-get update && apt-get install ${missing[*]}"
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "that needs root, and there is no sudo; $advice"
		apt=(sudo "${apt[@]}")
	fi
	local install=("${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}")

	# The package lists are absent on a new machine and stale on an old one. One broken
	# source fails the update, but need not stop the installation.
	quietly "${apt[@]}" update || say "could not update every package list"
	quietly "${install[@]}" || die "could not install them; $advice"
	# configure may now find an optional library that it did not.
	rm -f "$ROOT"/build/.options "$ROOT"/build/*/.options
}

# with_huge_pages COMMAND...: for compilers and the analyzer, whose large heaps then fault less.
with_huge_pages() {
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"
}

# The Makefile's own rules follow edits to Makefile.am.
configure_is_current() {
	local file
	for file in Makefile.in aclocal.m4 po/Makefile.in.in build-aux/readers.am configure; do
		[[ -e $ROOT/$file ]] || return 1
	done
	[[ ! $ROOT/configure.ac -nt $ROOT/configure ]]
}

# configure_in DIR [OPTION...]: configures DIR unless it already has these options.
configure_in() {
	local dir=$1
	shift
	if ! configure_is_current; then
		say "generating configure"
		quietly env -C "$ROOT" autoreconf -fi || die "autoreconf failed"
	fi
	if [[ -e $dir/Makefile && -e $dir/.options && $(<"$dir/.options") == "$*" ]]; then
		return
	fi

	say "configuring ${dir#"$ROOT"/}/"
	# Objects do not depend on compiler flags, so make would keep those built with the old ones.
	[[ ! -e $dir/Makefile ]] || quietly make -C "$dir" clean ||
		die "make clean failed; remove $dir and try again"
	rm -f "$dir/.options"
	# By a relative path, since configure refuses a source directory with a space in its name.
	quietly env -C "$dir" "$(realpath --relative-to="$dir" "$ROOT")/configure" "$@" ||
		die "configure failed; see $dir/config.log"
	printf '%s\n' "$*" >"$dir/.options"
}

# build DIR [CONFIGURE-OPTION...]: brings the build in DIR up to date. Under CI, warnings are errors.
build() {
	local dir=$1 lock
	shift
	[[ ${CI-} != true ]] || set -- --enable-werror "$@"
	mkdir -p "$dir" || die "cannot create $dir"

	# Two scripts started together would otherwise write the same files.
	exec {lock}<"$ROOT/scripts"
	flock "$lock"
	configure_in "$dir" "$@"
	[[ -e $dir/drilltop ]] || say "building"
	with_huge_pages make -s -C "$dir" -j"$(nproc)" >/dev/null </dev/null || die "the build failed"
	exec {lock}<&-
}

# check NAME COMMAND...: runs one of several checks, so that one failure does not hide the next.
failed_checks=()
check() {
	local name=$1 start=$SECONDS
	shift
	say "== $name"
	if ("$@"); then
		say "== $name: passed in $((SECONDS - start)) s"
	else
		say "== $name: FAILED"
		failed_checks+=("$name")
	fi
}

finish_checks() {
	((${#failed_checks[@]} == 0)) || die "failed:$(printf ' [%s]' "${failed_checks[@]}")"
	say "every check passed"
}
