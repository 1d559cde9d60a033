/*
 * The built-in readers, in the order in which they run: one that adds to a table comes after the
 * one that declares it. Whoever includes this defines READER(name, NAME, where, tables) first.
 *
 * The reader is `const struct reader name_reader`, built if HAVE_READER_NAME is 1. Its tables are
 * named here so that a build without it can say why it lacks them.
 */
READER(procfs, PROCFS, IN_LIBRARY, "system cpu task thread net disk irq stall")
READER(cgroup, CGROUP, IN_LIBRARY, "cgroup container")
READER(nic, NIC, IN_LIBRARY, "queue nicstat")
READER(uring, URING, IN_LIBRARY, "uring ring worker")
READER(fs, FS, PROGRAM_ONLY, "fs")
READER(exited, EXITED, IN_LIBRARY, "exited")
READER(trace, TRACE, IN_LIBRARY, "opcode")
READER(log, LOG, PROGRAM_ONLY, "event")
READER(suspects, SUSPECTS, PROGRAM_ONLY, "fdlimit nproc stuck vanished remade")
READER(socket, SOCKET, PROGRAM_ONLY, "flow port socket link talker target netns")
READER(files, FILES, PROGRAM_ONLY, "file")
READER(waits, WAITS, PROGRAM_ONLY, "waiting")
READER(profile, PROFILE, PROGRAM_ONLY, "call")
