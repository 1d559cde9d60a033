/*
 * Usage: waiters SCENE...
 * Stages each scene in processes of its own, whose names say what they wait on. Files are made in
 * the working directory. Every process ends by an alarm, if its sandbox has not ended first.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LIFETIME = 600, PORT = 5432 };
enum lock { FLOCK, POSIX, OFD };

static char bytes[1 << 20];

static int must(int result)
{
	if (result < 0)
		err(1, "waiters");
	return result;
}

static void call_me(const char *name)
{
	prctl(PR_SET_NAME, name);
}

/* True in the new process. */
static bool spawn(const char *name)
{
	if (must(fork()))
		return false;
	call_me(name);
	alarm(LIFETIME);
	return true;
}

static _Noreturn void rest(void)
{
	sleep(LIFETIME);
	_exit(0);
}

static _Noreturn void read_from(int fd)
{
	_exit(read(fd, bytes, 1) < 0);
}

static _Noreturn void fill(int fd)
{
	while (write(fd, bytes, sizeof(bytes)) > 0)
		;
	_exit(0);
}

static int lock(const char *path, enum lock kind)
{
	int fd = must(open(path, O_RDWR | O_CREAT, 0666));
	struct flock range = { .l_type = F_WRLCK };

	must(kind == FLOCK ? flock(fd, LOCK_EX)
			   : fcntl(fd, kind == POSIX ? F_SETLKW : F_OFD_SETLKW, &range));
	return fd;
}

static void queue_for(const char *path, enum lock kind, int held, const char *name)
{
	if (!spawn(name))
		return;
	close(held);
	lock(path, kind);
	rest();
}

/* Returns in the parent with the end that reads, and in the child with the one that writes. */
static bool spawn_with_pipe(const char *name, int *end)
{
	int ends[2];

	must(pipe(ends));
	bool is_child = spawn(name);

	close(ends[!is_child]);
	*end = ends[is_child];
	return is_child;
}

static int be_fed_by(const char *name)
{
	int end;

	if (spawn_with_pipe(name, &end))
		fill(end);
	return end;
}

static void thread(void *(*run)(void *), void *argument)
{
	pthread_t id;

	must(-pthread_create(&id, NULL, run, argument));
}

static void flock_holder(void)
{
	int fd = lock("db", FLOCK);

	queue_for("db", FLOCK, fd, "flock-waiter");
	queue_for("db", FLOCK, fd, "flock-second");
}

static void posix_holder(void)
{
	queue_for("mail", POSIX, lock("mail", POSIX), "posix-waiter");
}

static void ofd_holder(void)
{
	queue_for("image", OFD, lock("image", OFD), "ofd-waiter");
}

/* As after `exec 9>job; flock 9`: the process that made the lock has gone. */
static void heir(void)
{
	int fd = must(open("job", O_RDWR | O_CREAT, 0666));

	if (spawn("maker"))
		_exit(flock(fd, LOCK_EX));
	wait(NULL);
	queue_for("job", FLOCK, fd, "heir-waiter");
}

static void stopped_holder(void)
{
	queue_for("spool", FLOCK, lock("spool", FLOCK), "stopped-waiter");
	raise(SIGSTOP);
}

static void busy_holder(void)
{
	queue_for("backup", FLOCK, lock("backup", FLOCK), "busy-waiter");
	for (;;)
		usleep(20000);
}

static void deaf_reader(void)
{
	be_fed_by("pipe-writer");
}

static void stopped_reader(void)
{
	be_fed_by("stopped-writer");
	raise(SIGSTOP);
}

static void deaf_fifo(void)
{
	must(mkfifo("fifo", 0666));
	if (spawn("fifo-writer")) {
		int unused[2];

		must(pipe(unused));
		fill(must(open("fifo", O_WRONLY)));
	}
	must(open("fifo", O_RDONLY));
}

static void lock_cycle(void)
{
	int first = lock("a", FLOCK), end;

	if (spawn_with_pipe("lock-cycle-2", &end)) {
		close(first);
		lock("b", FLOCK);
		close(end);
		lock("a", FLOCK);
		rest();
	}
	must((int)read(end, bytes, 1));
	queue_for("a", FLOCK, first, "behind-cycle");
	close(end);
	lock("b", FLOCK);
}

/* It waits for its child before it reads what that writes. */
static void hasty_parent(void)
{
	be_fed_by("chatty-child");
	wait(NULL);
}

static void read_cycle(void)
{
	int back[2], end;

	must(pipe(back));
	if (spawn_with_pipe("read-cycle-2", &end)) {
		close(back[1]);
		read_from(back[0]);
	}
	close(back[0]);
	read_from(end);
}

/* The same, but a third process could write to one of the pipes. */
static void open_cycle(void)
{
	int back[2], end;

	must(pipe(back));
	if (spawn("open-cycle-3")) {
		close(back[0]);
		rest();
	}
	if (spawn_with_pipe("open-cycle-2", &end)) {
		close(back[1]);
		read_from(back[0]);
	}
	close(back[0]);
	read_from(end);
}

static pthread_mutex_t mutexes[] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold_one;

static void *lock_both(void *first)
{
	call_me(first == mutexes ? "left" : "right");
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&mutexes[first == mutexes]);
	return NULL;
}

static void mutex_cycle(void)
{
	pthread_barrier_init(&both_hold_one, NULL, 2);
	thread(lock_both, &mutexes[0]);
	thread(lock_both, &mutexes[1]);
}

static void *doze(void *name)
{
	call_me(name);
	rest();
}

static int64_t own_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void work_and_nap(int microseconds)
{
	for (int64_t end = own_time() + microseconds; own_time() < end;)
		;
	usleep(50000);
}

static int work_before_jam;

static void *lock_both_later(void *first)
{
	while (access("jam", F_OK))
		work_and_nap(work_before_jam);
	return lock_both(first);
}

/* Two threads deadlock once there is a file named jam, and the main one goes on. */
static _Noreturn void jam_in_part(int work_of_the_two, int work_of_main)
{
	work_before_jam = work_of_the_two;
	pthread_barrier_init(&both_hold_one, NULL, 2);
	thread(lock_both_later, &mutexes[0]);
	thread(lock_both_later, &mutexes[1]);
	for (;;)
		work_and_nap(work_of_main);
}

static void slowing(void)
{
	jam_in_part(1000, 0);
}

static void steady(void)
{
	jam_in_part(0, 2000);
}

/* It sleeps until the FIFO named grow is opened, and only then starts the two. */
static void growing(void)
{
	must(mkfifo("grow", 0666));
	close(must(open("grow", O_RDONLY)));
	steady();
}

static void bursty(void)
{
	thread(doze, "bursty");
	for (int round = 1;; round++)
		work_and_nap(round % 80 ? 200 : 50000);
}

static void *contend(void *name)
{
	call_me(name);
	pthread_mutex_lock(mutexes);
	return NULL;
}

static void contended(void)
{
	pthread_mutex_lock(mutexes);
	for (int i = 0; i < 3; i++)
		thread(contend, "contender");
}

static void *await_work(void *name)
{
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	call_me(name);
	pthread_mutex_lock(mutexes);
	pthread_cond_wait(&work, mutexes);
	return NULL;
}

static void pool(void)
{
	struct epoll_event event;

	for (int i = 0; i < 4; i++)
		thread(await_work, "idler");
	epoll_wait(must(epoll_create1(0)), &event, 1, -1);
}

static void joiner(void)
{
	pthread_t id;

	must(-pthread_create(&id, NULL, doze, "joined"));
	pthread_join(id, NULL);
}

static void shell(void)
{
	if (spawn("command"))
		rest();
	wait(NULL);
}

static void picky_parent(void)
{
	if (spawn("undead"))
		_exit(0);
	pid_t chosen = must(fork());

	if (!chosen) {
		call_me("chosen");
		rest();
	}
	waitpid(chosen, NULL, 0);
}

static void pipe_reader(void)
{
	int end;

	if (spawn_with_pipe("quiet-writer", &end))
		rest();
	read_from(end);
}

static void server(void)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int listener = must(socket(AF_INET, SOCK_STREAM, 0));

	must(bind(listener, (void *)&address, sizeof(address)));
	must(listen(listener, 1));
	if (spawn("client")) {
		close(listener);
		int fd = must(socket(AF_INET, SOCK_STREAM, 0));

		must(connect(fd, (void *)&address, sizeof(address)));
		read_from(fd);
	}
	while (accept(listener, NULL, NULL) >= 0)
		;
}

static void pager(void)
{
	int master = must(posix_openpt(O_RDWR));

	must(unlockpt(master));
	must(setsid());
	be_fed_by("paged");
	read_from(must(open(ptsname(master), O_RDWR)));
}

static void slow_reader(void)
{
	for (int fd = be_fed_by("flowing"); read(fd, bytes, 1) > 0;)
		usleep(20000);
}

static void hand_overs(void)
{
	for (int i = 0; i < 3 && !spawn("hand-overs"); i++)
		;
	for (;;) {
		int fd = lock("turns", FLOCK);

		usleep(20000);
		close(fd);
		usleep(1000);
	}
}

static void signalled(void)
{
	pause();
}

/* Its child ends when it does. */
static void event_reader(void)
{
	int ends[2];

	must(pipe(ends));
	if (spawn("event-child")) {
		close(ends[1]);
		read_from(ends[0]);
	}
	close(ends[0]);
	must((int)read(must(eventfd(0, 0)), bytes, sizeof(uint64_t)));
}

/* As in `server <console & exec 3>console; wait`: anyone may write a command to it. */
static void fifo_keeper(void)
{
	must(mkfifo("console", 0666));
	if (spawn("fifo-server"))
		read_from(must(open("console", O_RDONLY)));
	must(open("console", O_WRONLY));
	wait(NULL);
}

/* As in `mysqldump | mysql`, while one statement takes long. */
static void loader(void)
{
	int input = be_fed_by("dumper"), ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (spawn("database")) {
		close(input);
		close(ends[0]);
		rest();
	}
	close(ends[1]);
	read_from(ends[0]);
}

static void *await_lock(void *path)
{
	call_me(path);
	lock(path, FLOCK);
	return NULL;
}

/* Each has a thread that waits for the other's lock, but neither needs it to let go of its own. */
static void crossed(void)
{
	int first = lock("cross-a", FLOCK), end;

	if (spawn_with_pipe("crossed-2", &end)) {
		close(first);
		lock("cross-b", FLOCK);
		thread(await_lock, "cross-a");
		close(end);
		rest();
	}
	must((int)read(end, bytes, 1));
	thread(await_lock, "cross-b");
}

static const struct scene {
	const char *name;
	void (*stage)(void);
} scenes[] = {
	{ "flock-holder", flock_holder },
	{ "posix-holder", posix_holder },
	{ "ofd-holder", ofd_holder },
	{ "heir", heir },
	{ "stopped-holder", stopped_holder },
	{ "busy-holder", busy_holder },
	{ "deaf-reader", deaf_reader },
	{ "stopped-reader", stopped_reader },
	{ "deaf-fifo", deaf_fifo },
	{ "lock-cycle", lock_cycle },
	{ "hasty-parent", hasty_parent },
	{ "read-cycle", read_cycle },
	{ "mutex-cycle", mutex_cycle },
	{ "contended", contended },
	{ "pool", pool },
	{ "joiner", joiner },
	{ "shell", shell },
	{ "picky-parent", picky_parent },
	{ "pipe-reader", pipe_reader },
	{ "server", server },
	{ "pager", pager },
	{ "slow-reader", slow_reader },
	{ "hand-overs", hand_overs },
	{ "signalled", signalled },
	{ "event-reader", event_reader },
	{ "fifo-keeper", fifo_keeper },
	{ "open-cycle", open_cycle },
	{ "crossed", crossed },
	{ "loader", loader },
	{ "slowing", slowing },
	{ "steady", steady },
	{ "growing", growing },
	{ "bursty", bursty },
};

int main(int argc, char **argv)
{
	closefrom(3);
	for (int i = 1; i < argc; i++) {
		const struct scene *scene = scenes;

		while (strcmp(scene->name, argv[i]) != 0)
			if (++scene == scenes + sizeof(scenes) / sizeof(*scenes))
				errx(2, "no scene '%s'", argv[i]);
		if (spawn(scene->name)) {
			scene->stage();
			rest();
		}
	}
	rest();
}
