/* What any user can see of damage to a filesystem, and the devices that may have caused it. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "model/freshness.h"
#include "os/block.h"
#include "readers/fs/fs.h"

#define EXT4_FILE(fs, name) PATH_OF("sys/fs/ext4/%s/" name, (fs)->disk)

/* More than any real stack has. It ends the walk in a tree whose devices form a circle. */
enum { MOST_DEVICES = 64 };

enum { ERRORS, LAST_ERROR, FORCED, UNDER, ERRORS_STORED };

static const struct field_spec fields[] = {
	[ERRORS] =
		COUNTER("errors", "ERRORS", UNIT_COUNT,
			N_("Errors since fsck last repaired it; ext4 only"), .flags = FIELD_ALARM),
	[LAST_ERROR] = GAUGE("errors.last", "LASTERR", UNIT_NS,
			     N_("When the last was, after boot; missing if it was before"),
			     .flags = FIELD_MOMENT),
	[FORCED] = GAUGE("readonly.forced", "FORCED", UNIT_NONE,
			 N_("1 if it is read-only although it is mounted for writing")),
	[UNDER] = TEXT("disk.under", "UNDER", 12,
		       N_("The devices that its own is stacked on, as by LVM or RAID"),
		       .flags = FIELD_NOT_EXPORTED),
};

const struct group_spec errors_group = GROUP("fs", "errors", fields, NULL);

struct stack {
	const struct root *root;
	struct capture *capture; /* or NULL */
	const char *upper;
	struct buf names;
	size_t count;
};

static void list_lower(struct stack *stack, const char *name);

static void add_lower(void *context, const char *name)
{
	struct stack *stack = context;
	const char *upper = stack->upper;
	char path[ROOT_PATH_SIZE];

	if (*name == '.' || stack->count == MOST_DEVICES)
		return;
	buf_printf(&stack->names, stack->count++ ? " %s" : "%s", name);
	if (stack->capture)
		capture_presence(stack->capture,
				 block_path(path, upper, PATH_OF("slaves/%s", name)));
	list_lower(stack, name);
	stack->upper = upper;
}

static void list_lower(struct stack *stack, const char *name)
{
	char path[ROOT_PATH_SIZE];

	stack->upper = name;
	root_list(stack->root, block_path(path, name, "slaves"), add_lower, stack);
}

/* An image, such as squashfs, is read-only however it is mounted. */
static bool is_forced(const struct filesystem *fs)
{
	static const char *const writable[] = {
		"ext", "xfs", "btrfs", "f2fs", "vfat", "exfat", NULL
	};

	return fs->mount.overruled && text_has_prefix(fs->mount.type, writable);
}

static uint64_t last_error(const struct sample *sample, const struct filesystem *fs)
{
	struct moment now = sample->store->now;
	uint64_t seconds;

	if (now.wall == TIME_UNKNOWN || now.boot == TIME_UNKNOWN)
		return MISSING;
	if (!root_read_uint(sample->root, EXT4_FILE(fs, "last_error_time"), &seconds))
		return MISSING;
	/* Only the boot's second counts, or the value would change with every reading. */
	int64_t booted = (now.wall - now.boot) / NS_PER_SEC;
	int64_t after = (int64_t)MIN(seconds, (uint64_t)(now.wall / NS_PER_SEC)) - booted;

	return after < 0 ? MISSING : (uint64_t)(after * NS_PER_SEC);
}

static bool is_ext4(const struct filesystem *fs)
{
	return !strncmp(fs->mount.type, "ext", strlen("ext"));
}

static void put_errors(const struct filesystems *state, const struct filesystem *fs)
{
	const struct group_ref *group = &state->groups[FS_ERRORS];
	const struct root *root = state->sample->root;
	uint64_t values[ERRORS_STORED] = { MISSING, MISSING, is_forced(fs) }, count;
	struct stack stack = { .root = root };

	if (is_ext4(fs) && root_read_uint(root, EXT4_FILE(fs, "errors_count"), &count)) {
		values[ERRORS] = count;
		values[LAST_ERROR] = count ? last_error(state->sample, fs) : MISSING;
	}
	list_lower(&stack, fs->disk);
	group_put(group, fs->slot, sample_time(state->sample), values);
	group_put_text(group, fs->slot, UNDER, stack.names.data);
	buf_free(&stack.names);
}

void errors_update(const struct filesystems *state)
{
	const struct group_ref *group = &state->groups[FS_ERRORS];

	for (size_t i = 0; i < state->all.count; i++) {
		const struct filesystem *fs = state->all.at[i];

		if (fs->slot == NONE)
			continue;
		if (*fs->disk) {
			if (fresh_is_due(state->sample, group, fs->slot) ||
			    group_number(group, fs->slot, FORCED) != is_forced(fs))
				put_errors(state, fs);
		} else if (table_status(group->table, fs->slot, group->index) !=
			   STATUS_UNSUPPORTED) {
			group_fail(group, fs->slot, EOPNOTSUPP);
		}
	}
}

void errors_capture(struct capture *capture, const struct filesystem *fs)
{
	struct stack stack = { capture->from, .capture = capture };

	if (!*fs->disk)
		return;
	capture_file(capture, EXT4_FILE(fs, "errors_count"));
	capture_file(capture, EXT4_FILE(fs, "last_error_time"));
	list_lower(&stack, fs->disk);
	buf_free(&stack.names);
}
