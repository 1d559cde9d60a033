#include "readers/log/kmsg.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <syslog.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/host.h"

#define KMSG_PATH "dev/kmsg"
#define KMSG_DEVICE makedev(1, 11)

/* The kernel refuses a read that has no room for the whole record, and cuts a line at 1024. */
enum { RECORD_SIZE = 8192, TEXT_LIMIT = 1024 };

/* One call of kmsg_read(). */
struct pass {
	struct kmsg *kmsg;
	const struct root *root;
	size_t left;
	int64_t now, shift; /* see set_clock() */
	bool clock_is_set;
	kmsg_visitor *visit;
	void *context;
};

static int hex_digit(char digit)
{
	return isdigit((unsigned char)digit) ? digit - '0'
					     : tolower((unsigned char)digit) - 'a' + 10;
}

/* The byte that a "\xNN" stands for, or 0. */
static int escaped_byte(const char *at)
{
	if (at[0] != '\\' || at[1] != 'x')
		return 0;
	if (!isxdigit((unsigned char)at[2]) || !isxdigit((unsigned char)at[3]))
		return 0;
	return hex_digit(at[2]) << 4 | hex_digit(at[3]);
}

static void unescape(char *text)
{
	size_t len = 0;

	for (const char *from = text; *from && len < TEXT_LIMIT; len++) {
		int byte = escaped_byte(from);

		text[len] = (char)(byte ? byte : *from);
		from += byte ? 4 : 1;
	}
	text[len] = '\0';
}

/*
 * The kernel prints its own command line. Where no daemon takes the audit records, it prints those
 * too, and some have a program's arguments.
 */
static void cut_command_line(char *text)
{
	static const char *const audited[] = { "audit: type=1123 ", "audit: type=1309 ",
					       "audit: type=1327 ", NULL };
	static const char *const own[] = { "Command line", "Kernel command line",
					   "Unknown kernel command line", NULL };
	const char *label = text_has_prefix(text, audited) ? "):"
			    : text_has_prefix(text, own)   ? " line"
							   : NULL;
	char *found = label ? strstr(text, label) : NULL;

	if (found)
		found[strlen(label)] = '\0';
}

static bool take_number(char **head, uint64_t *number)
{
	const char *word = strsep(head, ",");

	return *head && scan_is_uint(word, number);
}

/* "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT". A line that starts with a blank is no record. */
static bool parse_record(char *line, bool with_cmdline, struct kmsg_record *record)
{
	char *head = strsep(&line, ";");
	uint64_t priority, time;

	if (!line || !isdigit((unsigned char)*head) || !take_number(&head, &priority))
		return false;
	if (!take_number(&head, &record->sequence) || !take_number(&head, &time))
		return false;
	if (record->sequence >= INT64_MAX || time > INT64_MAX / NS_PER_US / 4)
		return false;
	unescape(line);
	if (!with_cmdline)
		cut_command_line(line);
	record->time = (int64_t)time * NS_PER_US;
	record->level = (int)LOG_PRI(priority);
	record->from_kernel = priority <= LOG_DEBUG;
	record->text = line;
	return true;
}

/* The log's clock stands still in suspend, and NTP does not steer it. So does the raw clock. */
static void set_clock(struct pass *pass)
{
	struct timespec raw;

	pass->now = host_now(pass->root).boot;
	if (pass->root->real_proc && !clock_gettime(CLOCK_MONOTONIC_RAW, &raw))
		pass->shift = pass->now - (raw.tv_sec * NS_PER_SEC + raw.tv_nsec);
	if (pass->now == TIME_UNKNOWN)
		pass->now = INT64_MAX;
	pass->clock_is_set = true;
}

static void take_line(struct pass *pass, char *line)
{
	struct kmsg *kmsg = pass->kmsg;
	struct kmsg_record record;

	if (!parse_record(line, kmsg->with_cmdline, &record) || record.sequence < kmsg->next)
		return;
	if (kmsg->begun)
		kmsg->lost += record.sequence - kmsg->next;
	kmsg->begun = true;
	kmsg->next = record.sequence + 1;
	if (!pass->clock_is_set)
		set_clock(pass);
	record.time = CLAMP(record.time + pass->shift, 0, pass->now);
	pass->left--;
	pass->visit(pass->context, &record);
}

static int read_device(struct pass *pass)
{
	char record[RECORD_SIZE];

	for (size_t tries = pass->left; tries; tries--) {
		ssize_t len = read(pass->kmsg->fd, record, sizeof(record) - 1);

		/* After EPIPE it goes on at the oldest record, whose number shows the loss. */
		if (len < 0 && (errno == EPIPE || errno == EINTR))
			continue;
		if (len <= 0)
			return len && errno != EAGAIN ? errno : 0;
		record[len] = '\0';
		record[strcspn(record, "\n")] = '\0';
		take_line(pass, record);
	}
	pass->left = 0;
	return 0;
}

static int read_file(struct pass *pass)
{
	struct buf text = { 0 };
	int problem = root_read(pass->root, KMSG_PATH, &text);

	for (char *cursor = text.data, *line; pass->left && (line = scan_line(&cursor));)
		take_line(pass, line);
	buf_free(&text);
	return problem;
}

/* Some containers have a link to the console there, which must not be read. */
static int open_log(struct kmsg *kmsg, const struct root *root)
{
	int fd = root_open_file(root, KMSG_PATH, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat status = { 0 };

	if (fd < 0)
		return -fd;
	fstat(fd, &status);
	kmsg->fd = fd;
	kmsg->is_open = S_ISCHR(status.st_mode) && status.st_rdev == KMSG_DEVICE;
	if (!kmsg->is_open)
		close(fd);
	return kmsg->is_open || S_ISREG(status.st_mode) ? 0 : ENOENT;
}

int kmsg_read(struct kmsg *kmsg, const struct root *root, size_t limit, kmsg_visitor *visit,
	      void *context)
{
	struct pass pass = { kmsg, root, limit, .visit = visit, .context = context };
	int problem = kmsg->is_open ? 0 : open_log(kmsg, root);

	if (!problem)
		problem = kmsg->is_open ? read_device(&pass) : read_file(&pass);
	kmsg->behind = !pass.left;
	return problem;
}

void kmsg_close(struct kmsg *kmsg)
{
	if (kmsg->is_open)
		close(kmsg->fd);
	*kmsg = (struct kmsg){ 0 };
}

/* Lines for debugging have init's arguments and environment. */
static void copy_record(void *out, const struct kmsg_record *record)
{
	size_t len = record->from_kernel && record->level != LOG_DEBUG ? strlen(record->text) : 0;

	buf_printf(out, "%d,%ju,%jd,-;",
		   record->level | (record->from_kernel ? LOG_KERN : LOG_USER),
		   (uintmax_t)record->sequence, (intmax_t)(record->time / NS_PER_US));
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)record->text[i];

		if (byte < ' ' || byte > '~' || byte == '\\')
			buf_printf(out, "\\x%02x", byte);
		else
			buf_putc(out, (char)byte);
	}
	buf_putc(out, '\n');
}

void kmsg_capture(struct capture *capture)
{
	struct kmsg kmsg = { .with_cmdline = capture->with_cmdline };
	struct buf out = { 0 };
	int problem = kmsg_read(&kmsg, capture->from, KMSG_WHOLE, copy_record, &out);

	capture->denied += problem == EACCES || problem == EPERM;
	if (!problem)
		capture_write(capture, KMSG_PATH, buf_text(&out), out.len);
	kmsg_close(&kmsg);
	buf_free(&out);
}
