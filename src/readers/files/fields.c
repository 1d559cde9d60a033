#include "readers/files/files.h"

static const struct table_spec file_table = {
	.name = "file",
	.title = N_("Files"),
	.help = N_("Each file, pipe and socket that a process has open"),
	.key = "file",
	.label = "path",
	.activity = "position:rate",
	.columns = "file pid@11 fd@11 comm@1 user@8 type mode@4 position@7 position:rate@2 "
		   "position.pct@2 size@5 deleted@3 lock@6 peer@3 peer.comm@9 container@10 path",
	.opens = "task",
	.flags = TABLE_ON_DEMAND,
	.empty = N_("No rows: open files are read only while they are shown or named."),
};

static const struct field_spec id_fields[] = {
	[ID_KEY] = TEXT("file", "FILE", 10,
			N_("PID/FD; or after the PID, cwd, root, exe, map-INODE or unknown")),
	[ID_PID] = REFERENCE("pid", "PID", "task", N_("The process that has it open")),
	[ID_FD] = NUMBER("fd", "FD", 4, N_("The number of its descriptor, if it has one")),
	[ID_HELD] = TEXT(
		"held", "HELD", 4,
		N_("By what: fd, cwd, root, exe or map; unknown if the process cannot be read")),
};

static const struct field_spec state_fields[] = {
	[STATE_TYPE] =
		TEXT("type", "TYPE", 6,
		     N_("Such as file, dir, char, block, pipe, fifo, socket, memfd or eventfd")),
	[STATE_PATH] =
		TEXT("path", "PATH", 28, N_("Its path; of a socket, its protocol and addresses"),
		     .flags = FIELD_KEEPS_END),
	[STATE_MODE] = TEXT("mode", "RW", 2, N_("r, w or rw: whether it is open to read or write")),
	[STATE_POSITION] =
		COUNTER("position", "POS", UNIT_BYTES, N_("The offset of its next read or write"),
			.flags = FIELD_MAY_FALL),
	[STATE_SIZE] = GAUGE("size", "SIZE", UNIT_BYTES, N_("The file's length")),
	[STATE_DELETED] = GAUGE("deleted", "DEL", UNIT_COUNT,
				N_("1 if the file has no name left, else 0"), .flags = FIELD_ALARM),
	[STATE_LOCK] =
		TEXT("lock", "LOCK", 11,
		     N_("The locks that it holds: posix, flock, ofd or lease, to read or write")),
	[STATE_DEVICE] = TEXT("device", "DEVICE", 7, N_("MAJOR:MINOR of its filesystem")),
	[STATE_INODE] = NUMBER("inode", "INODE", 9, N_("The number of its inode")),
	[STATE_AHEAD] =
		GAUGE("ahead", "AHEAD", UNIT_BYTES,
		      N_("From that offset to the end, if it is open to read and does not append")),
	DERIVED("position.pct", "POS%", UNIT_PCT, "100 * (size - ahead) / size",
		N_("How far into the file that offset is")),
	DERIVED("remaining", "LEFT", UNIT_NS, "1000000000 * ahead / rate(position)",
		N_("How long it takes to the end of the file, at this rate")),
};

static const struct field_spec program_fields[] = {
	TEXT("comm", "COMMAND", 10, N_("The program's short name")),
};

static const struct field_spec owner_fields[] = {
	NUMBER("uid", "UID", 6, N_("The effective user ID of its process")),
	TEXT("user", "USER", 8, N_("That user's name, or the ID if it has none")),
};

static const struct field_spec cgroup_fields[] = {
	TEXT("cgroup", "CGROUP", 24, N_("The path of its process's cgroup"), .target = "cgroup",
	     .flags = FIELD_PATH),
};

static const struct field_spec container_fields[] = {
	TEXT("container", "CONTAINER", 12, N_("The name of the container that it belongs to")),
};

static const struct field_spec peer_fields[] = {
	[PEER_PID] = REFERENCE(
		"peer", "PEER", "task",
		N_("The process at the other end of a pipe or socket; of several, the lowest PID")),
	[PEER_COMM] = TEXT("peer.comm", "PEERCOMM", 10, N_("That process's short name")),
	[PEER_ALL] = TEXT("peers", "PEERS", 15,
			  N_("The first eight processes at the other end, with commas between")),
};

const struct group_spec files_groups[FILES_GROUPS] = {
	[FILES_ID] = GROUP("file", "id", id_fields, "task/cpu file/state"),
	[FILES_STATE] = GROUP("file", "state", state_fields, NULL),
	[FILES_PROGRAM] = GROUP("file", "program", program_fields, NULL),
	[FILES_OWNER] = GROUP("file", "owner", owner_fields, "task/owner"),
	[FILES_CGROUP] = GROUP("file", "cgroup", cgroup_fields, "task/cgroup"),
	[FILES_CONTAINER] = GROUP("file", "container", container_fields, "task/container"),
	[FILES_PEER] = GROUP("file", "peer", peer_fields, NULL),
};

void files_declare(struct schema *schema)
{
	schema_add_table(schema, &file_table);
	for (int i = 0; i < FILES_GROUPS; i++)
		schema_add_group(schema, files_reader.name, &files_groups[i]);
}

const struct outline files_outline[] = {
	PAGES_OF("file"),
	GRAPH(N_("Position"), "position"),
	SECTION(N_("File")),
	ITEM(N_("Type"), "type"),
	ITEM(N_("Size"), "size"),
	ITEM(N_("Deleted"), "deleted", .words = YES_OR_NO),
	ITEM(N_("Device"), "device"),
	ITEM(N_("Inode"), "inode"),
	SECTION(N_("Use")),
	ITEM(N_("Held by"), "held"),
	ITEM(N_("Descriptor"), "fd"),
	ITEM(N_("Open for"), "mode"),
	ITEM(N_("Position"), "position"),
	ITEM(N_("  as a share"), "position.pct", .share = true),
	ITEM(N_("Bytes to the end"), "ahead"),
	ITEM(N_("Time to the end"), "remaining"),
	ITEM(N_("Locks"), "lock"),
	SECTION(N_("Other end")),
	ITEM(N_("Process"), "peer"),
	ITEM(N_("Program"), "peer.comm"),
	ITEM(N_("All processes"), "peers"),
	SECTION(N_("Owner")),
	ITEM(N_("Process"), "pid"),
	ITEM(N_("Program"), "comm"),
	ITEM(N_("User"), "user"),
	ITEM(N_("Container"), "container"),
	BY_NAME("uid cgroup"),
	{ 0 },
};
