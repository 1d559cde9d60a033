# The unit tests, which `make check` runs. scripts/test runs the rest, with pytest.
if HAVE_CMOCKA
AM_CFLAGS += $(CMOCKA_CFLAGS)

check_LIBRARIES = libharness.a
libharness_a_SOURCES = \
	tests/unit/harness.c tests/unit/harness.h \
	tests/unit/world.c tests/unit/world.h \
	tests/unit/world_extras.c tests/unit/world_extras.h

check_PROGRAMS = \
	tests/unit/test_base \
	tests/unit/test_changes \
	tests/unit/test_codec \
	tests/unit/test_freshness \
	tests/unit/test_history \
	tests/unit/test_model \
	tests/unit/test_prometheus \
	tests/unit/test_recording \
	tests/unit/test_rules \
	tests/unit/test_sampler \
	tests/unit/test_seek \
	tests/unit/test_slow \
	tests/unit/test_units \
	tests/unit/test_view
if READER_SOCKET
check_PROGRAMS += tests/unit/test_sockets tests/unit/test_conntrack
endif
if READER_FILES
check_PROGRAMS += tests/unit/test_files
endif
if READER_PROFILE
check_PROGRAMS += tests/unit/test_profile
endif
TESTS = $(check_PROGRAMS)

UNIT_LDADD = libharness.a $(LDADD) $(CMOCKA_LIBS)
tests_unit_test_base_LDADD = $(UNIT_LDADD)
tests_unit_test_changes_LDADD = $(UNIT_LDADD)
tests_unit_test_codec_LDADD = $(UNIT_LDADD)
tests_unit_test_files_LDADD = $(UNIT_LDADD)
tests_unit_test_freshness_LDADD = $(UNIT_LDADD)
tests_unit_test_history_LDADD = $(UNIT_LDADD)
tests_unit_test_model_LDADD = $(UNIT_LDADD)
tests_unit_test_profile_LDADD = $(UNIT_LDADD)
tests_unit_test_prometheus_LDADD = $(UNIT_LDADD)
tests_unit_test_recording_LDADD = $(UNIT_LDADD)
tests_unit_test_rules_LDADD = $(UNIT_LDADD)
tests_unit_test_sampler_LDADD = $(UNIT_LDADD)
tests_unit_test_seek_LDADD = $(UNIT_LDADD)
tests_unit_test_slow_LDADD = $(UNIT_LDADD)
tests_unit_test_slow_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=pthread_create
tests_unit_test_conntrack_LDADD = $(UNIT_LDADD)
tests_unit_test_sockets_LDADD = $(UNIT_LDADD)
tests_unit_test_units_LDADD = $(UNIT_LDADD)
tests_unit_test_view_LDADD = $(UNIT_LDADD)
else
check-local:
	@echo 'The unit tests need cmocka: install it (libcmocka-dev) and run configure again.' >&2
	@exit 1
endif
