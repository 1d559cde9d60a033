/* The parsers of fdinfo and maps, against random entries that are written as the kernel does. */
#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "harness.h"
#include "readers/files/mapped.h"

enum { CASES = 2000 };

/* Writes some locks in the kernel's words, and what they should be called. */
static void random_locks(struct buf *text, struct buf *names)
{
	static const char *const kinds[][2] = { { "POSIX  ADVISORY ", "posix" },
						{ "FLOCK  ADVISORY ", "flock" },
						{ "OFDLCK ADVISORY ", "ofd" },
						{ "LEASE  ACTIVE   ", "lease" } };

	for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
		uint64_t count = random_chance(25) ? 1 + random_below(3) : 0;

		if (count)
			buf_printf(names, "%s%s %s", names->len ? ", " : "", kinds[i / 2][1],
				   i % 2 ? "write" : "read");
		while (count--)
			buf_printf(text, "lock:\t%zu: %s %s 812 fe:00:131 %ju EOF\n", i + 1,
				   kinds[i / 2][0], i % 2 ? "WRITE" : "READ", (uintmax_t)count);
	}
}

static void fdinfo_gives_what_was_written_or_if_it_is_cut_less(void **state)
{
	(void)state;
	random_seed(1);
	for (int i = 0; i < CASES; i++) {
		uint64_t position = random_below(MISSING), inode = random_below(UINT32_MAX);
		unsigned access = (unsigned)random_below(3), path = random_chance(10) ? O_PATH : 0;
		struct buf text = { 0 }, names = { 0 }, found = { 0 };

		buf_printf(&text, "pos:\t%ju\nflags:\t0%o\nmnt_id:\t29\nino:\t%ju\n",
			   (uintmax_t)position, access | path | O_CLOEXEC, (uintmax_t)inode);
		random_locks(&text, &names);
		char *start = mem_copy(text.data, random_below(text.len));
		struct fdinfo whole = fdinfo_parse(text.data), cut = fdinfo_parse(start);

		assert_true(whole.position == position && whole.inode == inode &&
			    whole.mount == 29);
		assert_int_equal(fdinfo_reads(&whole), !path && access != O_WRONLY);
		assert_int_equal(fdinfo_writes(&whole), !path && access != O_RDONLY);
		fdinfo_put_locks(&found, &whole);
		assert_string_equal(buf_text(&found), buf_text(&names));
		assert_true(cut.position == position || cut.position == MISSING);
		assert_true(cut.flags == whole.flags || cut.flags == MISSING);
		assert_true(cut.inode == inode || cut.inode == MISSING);
		free(start);
		buf_free(&text);
		buf_free(&names);
		buf_free(&found);
	}
}

static void a_mapping_keeps_each_byte_of_its_name(void **state)
{
	static const char *const modes[] = { "r--p", "rw-p", "r-xp", "r--s", "rw-s" };
	static const char letters[] = "ab /\n\t\xff(";

	(void)state;
	random_seed(2);
	for (int i = 0; i < CASES; i++) {
		uint64_t start = random_below(UINT64_MAX / 2), inode = 1 + random_below(UINT32_MAX);
		unsigned high = (unsigned)random_below(4096), low = (unsigned)random_below(1 << 20);
		const char *mode = modes[random_below(COUNT_OF(modes))];
		struct buf line = { 0 }, name = { 0 };
		struct map_line map;

		buf_printf(&line, "%jx-%jx %s 00001000 %02x:%02x %ju      /", (uintmax_t)start,
			   (uintmax_t)start + 4096, mode, high, low, (uintmax_t)inode);
		buf_putc(&name, '/');
		for (uint64_t left = random_below(20); left--;) {
			char letter[] = { letters[random_below(strlen(letters))], '\0' };

			buf_puts(&name, letter);
			buf_puts(&line, *letter == '\n' ? "\\012" : letter);
		}
		assert_true(map_line_parse(line.data, &map));
		assert_string_equal(map.name, name.data);
		assert_true(map.start == start && map.end == start + 4096 && map.inode == inode);
		assert_true(map.device == makedev(high, low));
		assert_int_equal(map.writes, !strcmp(mode, "rw-s"));
		buf_free(&line);
		buf_free(&name);
	}
}

static void memory_is_no_file(void **state)
{
	char lines[][80] = { "1000-2000 rw-p 00000000 00:00 0 ",
			     "1000-2000 rw-p 00000000 00:00 0 [heap]",
			     "1000-2000 rw-s 00000000 00:01 7 /dev/zero (deleted)",
			     "1000-2000 rw-s 00000000 00:01 8 /SYSV0000162e (deleted)",
			     "1000-2000 rw-s 00000000 00:0f 9 anon_inode:[io_uring]",
			     "1000-2000",
			     "" };
	struct map_line map;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_false(map_line_parse(lines[i], &map));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fdinfo_gives_what_was_written_or_if_it_is_cut_less),
		cmocka_unit_test(a_mapping_keeps_each_byte_of_its_name),
		cmocka_unit_test(memory_is_no_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
