dnl DRILLTOP_READER(name, NAME): adds --disable-reader-name, the macro HAVE_READER_NAME and the
dnl automake conditional READER_NAME.
AC_DEFUN([DRILLTOP_READER], [
  AC_ARG_ENABLE([reader-$1], [AS_HELP_STRING([--disable-reader-$1], [leave out the $1 reader])])
  AS_IF([test "$enable_reader_$1" != no],
    [AC_DEFINE([HAVE_READER_$2], [1], [Define to build the $1 reader.])])
  AM_CONDITIONAL([READER_$2], [test "$enable_reader_$1" != no])
])
