AC_PREREQ([2.69])
AC_INIT([drilltop], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])
AC_DEFINE([MANUAL_DATE], ["2026-12-25"], [The date on the generated manual page.])

AC_PROG_CC
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AM_GNU_GETTEXT([external])
AM_GNU_GETTEXT_REQUIRE_VERSION([0.19.8])

PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([PACKING], [libzstd >= 1.4.0 libxxhash >= 0.8.0])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
PKG_CHECK_MODULES([LIBURING], [liburing >= 2.3], [have_liburing=yes], [have_liburing=no])
AM_CONDITIONAL([HAVE_LIBURING], [test "$have_liburing" = yes])
AC_SEARCH_LIBS([round], [m])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADERS([linux/openat2.h])
dnl Debian's inih sets its limits at run time.
AC_CHECK_DECLS([ini_max_line], [], [], [[#include <ini.h>]])

dnl libcurl is loaded when it is first needed, so the build needs only its headers.
AC_ARG_WITH([libcurl], [AS_HELP_STRING([--without-libcurl], [build without --scrape])])
have_libcurl=0
AS_IF([test "$with_libcurl" != no], [
  PKG_CHECK_MODULES([CURL], [libcurl >= 7.66], [have_libcurl=1],
    [AS_IF([test "$with_libcurl" = yes], [AC_MSG_ERROR([$CURL_PKG_ERRORS])],
      [AC_MSG_WARN([libcurl was not found, so --scrape is left out])])])])
AC_DEFINE_UNQUOTED([HAVE_LIBCURL], [$have_libcurl], [1 to build with --scrape, else 0.])
AM_CONDITIONAL([HAVE_LIBCURL], [test $have_libcurl = 1])

dnl So is libmicrohttpd.
AC_ARG_WITH([libmicrohttpd], [AS_HELP_STRING([--without-libmicrohttpd], [build without serve])])
have_mhd=0
AS_IF([test "$with_libmicrohttpd" != no], [
  PKG_CHECK_MODULES([MHD], [libmicrohttpd >= 0.9.71], [have_mhd=1],
    [AS_IF([test "$with_libmicrohttpd" = yes], [AC_MSG_ERROR([$MHD_PKG_ERRORS])],
      [AC_MSG_WARN([libmicrohttpd was not found, so serve is left out])])])])
AC_DEFINE_UNQUOTED([HAVE_LIBMICROHTTPD], [$have_mhd], [1 to build with serve, else 0.])
AM_CONDITIONAL([HAVE_LIBMICROHTTPD], [test $have_mhd = 1])

DRILLTOP_BPF

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

DRILLTOP_READER([procfs], [], [host task])
DRILLTOP_READER([cgroup], [procfs], [], [
  PKG_CHECK_MODULES([JANSSON], [jansson])
  dnl libcgroup is loaded when it is first needed. Its structures differ between major versions.
  PKG_CHECK_MODULES([CGROUP], [libcgroup])
  cgroup_major=`$PKG_CONFIG --modversion libcgroup | sed 's/\..*//; s/^0$/1/'`
  AC_DEFINE_UNQUOTED([LIBCGROUP_SONAME], ["libcgroup.so.$cgroup_major"],
    [The libcgroup whose headers were found.])])
DRILLTOP_READER([nic], [procfs], [net], [PKG_CHECK_MODULES([MNL], [libmnl])])
DRILLTOP_READER([uring], [], [uring scrape])
DRILLTOP_READER([fs], [procfs])
DRILLTOP_READER([exited], [procfs])
DRILLTOP_READER([trace], [procfs])
DRILLTOP_READER([log], [procfs])
DRILLTOP_READER([suspects], [procfs])
DRILLTOP_READER([socket], [procfs], [], [PKG_CHECK_MODULES([MNL], [libmnl])])
DRILLTOP_READER([files], [procfs socket])
DRILLTOP_READER([waits], [procfs files suspects])
DRILLTOP_READER([profile], [procfs], [], [
  dnl libdw and libelf are loaded when they are first needed. libiberty exists only as an archive.
  PKG_CHECK_MODULES([DW], [libdw >= 0.158])
  AC_CHECK_LIB([iberty], [rust_demangle_callback], [AC_SUBST([IBERTY_LIBS], [-liberty])],
    [AC_MSG_ERROR([libiberty was not found; install it, or use --disable-reader-profile])])])
AM_CONDITIONAL([HAVE_NETLINK], [test $have_reader_nic = 1 || test $have_reader_socket = 1])
DRILLTOP_READERS_END

dnl For libdrilltop. GCC's partial link of LTO objects yields more LTO, whose symbols cannot be hidden.
AC_CHECK_TOOL([OBJCOPY], [objcopy], [no])
AS_IF([test "$OBJCOPY" = no], [AC_MSG_ERROR([objcopy, of binutils, was not found])])
AC_PROG_LN_S
AS_CASE([`$CC --version`:$CFLAGS], [*clang*], [],
  [*-flto*], [AC_SUBST([PARTIAL_FLAGS], [-flinker-output=nolto-rel])])
AC_CONFIG_FILES([drilltop.pc:src/lib/drilltop.pc.in])

AC_CONFIG_FILES([Makefile po/Makefile.in])
AC_OUTPUT
