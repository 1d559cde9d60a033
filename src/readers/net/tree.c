#include "readers/net/tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"

#define DRIVER_PATH(card) PATH_OF("ethtool/%s/driver", (card)->name)
#define STATISTICS_PATH(card) PATH_OF("ethtool/%s/statistics", (card)->name)
#define CLASSES_PATH(card) PATH_OF("tc/%s/classes", (card)->name)
#define QDISCS_PATH(card) PATH_OF("tc/%s/qdiscs", (card)->name)
#define QSTATS_PATH(card) PATH_OF("netdev/%s/qstats", (card)->name)
#define LAYOUT_PATH(card) PATH_OF("netdev/%s/layout", (card)->name)

/* The names in the file of qstats, such as "rx0_packets". */
static const char *const qstats_names[] = {
	[NETQUEUE_PACKETS] = "packets",
	[NETQUEUE_BYTES] = "bytes",
	[NETQUEUE_DROPS] = "drops",
	[NETQUEUE_STOPS] = "stops",
};

/* Windows PowerShell saves a command's output as UTF-16. The names in it are ASCII. */
static void narrow(struct buf *text)
{
	bool little = !strncmp(text->data, "\xff\xfe", 2);
	size_t len = 0;

	if (!little && strncmp(text->data, "\xfe\xff", 2) != 0)
		return;
	for (size_t i = 2; i + 1 < text->len; i += 2)
		text->data[len++] = text->data[i + little] ? '?' : text->data[i + !little];
	buf_truncate(text, len);
}

/*
 * Reads text that a person may have saved or pasted, and leaves it with plain blanks and line
 * ends. Unlike the kernel's, it may well lack the last line end. A file that is absent is empty.
 */
static int read_pasted(const struct root *root, const char *path, struct buf *text)
{
	int problem = root_read(root, path, text);
	size_t len = 0;

	buf_add(text, "", 0);
	narrow(text);
	for (size_t i = strncmp(text->data, "\xef\xbb\xbf", 3) ? 0 : 3; i < text->len; i++) {
		char c = text->data[i];

		/* grep can colour what it found. */
		if (c == '\033' && text->data[i + 1] == '[') {
			i += 2 + strspn(text->data + i + 2, "0123456789;");
			continue;
		}
		/* Browsers put no-break spaces for indentation. */
		if (c == '\xc2' && text->data[i + 1] == '\xa0')
			continue;
		if (c == '\xa0' || c == '\t')
			c = ' ';
		if (c == '\r' || !c)
			c = '\n';
		text->data[len++] = c;
	}
	buf_truncate(text, len);
	buf_putc(text, '\n');
	return problem == ENOENT || problem == ENOTDIR ? 0 : problem;
}

/* The next line that is "NAME: NUMBER". A name may have colons of its own. */
static const char *next_statistic(char **cursor, uint64_t *value)
{
	for (char *line; (line = scan_line(cursor));) {
		char *colon = strrchr(line, ':');

		if (!colon || !scan_is_uint(scan_trim(colon + 1), value))
			continue;
		*colon = '\0';
		return scan_trim(line);
	}
	return NULL;
}

static void take_label(char *line, const char *label, char *to, size_t size)
{
	if (!*to && !strncmp(line, label, strlen(label)))
		snprintf(to, size, "%s", scan_trim(line + strlen(label)));
}

void nic_tree_identify(const struct root *root, struct card *card)
{
	struct ethtool_about *about = &card->about, before = *about;
	struct buf text = { 0 };

	*about = (struct ethtool_about){ 0 };
	read_pasted(root, DRIVER_PATH(card), &text);
	for (char *cursor = text.data, *line; (line = scan_line(&cursor));) {
		line = scan_trim(line);
		take_label(line, "driver:", about->driver, sizeof(about->driver));
		take_label(line, "version:", about->version, sizeof(about->version));
		take_label(line, "firmware-version:", about->firmware, sizeof(about->firmware));
		take_label(line, "bus-info:", about->bus, sizeof(about->bus));
	}
	if (!*about->driver &&
	    !root_read_link(root, NETIF_SYSFS(card->name, "device/driver"), &text))
		snprintf(about->driver, sizeof(about->driver), "%s", basename(text.data));
	card->identified = !strcmp(before.driver, about->driver);
	buf_free(&text);
}

static void read_statistics(const struct root *root, struct card *card, struct buf *text)
{
	struct statistics *list = &card->list;
	const struct driver *before = list->driver;
	struct buf names = { 0 };
	ARRAY(uint64_t) values = { 0 };
	const char *name;
	uint64_t value;

	card->problem = read_pasted(root, STATISTICS_PATH(card), text);
	for (char *cursor = text->data; (name = next_statistic(&cursor, &value));) {
		buf_add(&names, name, strlen(name) + 1);
		ARRAY_PUSH(values, value);
	}
	bool renamed = statistics_set_names(list, &names);

	for (size_t i = 0; i < values.count; i++)
		list->values.at[i] = values.at[i];
	if (renamed || !card->identified || (list->driver && list->driver->heading))
		statistics_interpret(list, card->about.driver);
	statistics_count(list, &card->sources[SOURCE_ETHTOOL], list->driver != before);
	buf_free(&names);
	free(values.at);
}

/* Matches a name such as "rx0_packets". */
static bool is_of_queue(const char *name, const char *suffix, enum netif_dir *dir, size_t *index)
{
	struct pattern_match match = { WAYS_BOTH, 0 };

	if (!pattern_matches(PATH_OF("<dir><n>_%s", suffix), name, NULL, &match))
		return false;
	*dir = match.ways == WAYS_RX ? NETIF_RX : NETIF_TX;
	*index = match.index;
	return true;
}

static void read_qstats(const struct root *root, struct card *card, struct buf *text)
{
	enum netif_dir dir;
	const char *name;
	uint64_t value;
	size_t index;

	read_pasted(root, QSTATS_PATH(card), text);
	for (char *cursor = text->data; (name = next_statistic(&cursor, &value));)
		for (size_t i = 0; i < COUNT_OF(qstats_names); i++)
			if (is_of_queue(name, qstats_names[i], &dir, &index))
				counts_add(&card->sources[SOURCE_QSTATS], dir, index)->of[i] =
					value;
}

static void read_layout(const struct root *root, struct card *card, struct buf *text)
{
	enum netif_dir dir;
	const char *name;
	uint64_t value;
	size_t index;

	netif_count_queues(root, card->name, card->in_use);
	card->irqs[NETIF_RX].count = card->irqs[NETIF_TX].count = 0;
	read_pasted(root, LAYOUT_PATH(card), text);
	for (char *cursor = text->data; (name = next_statistic(&cursor, &value));) {
		if (value >= NONE)
			continue;
		if (is_of_queue(name, "irq", &dir, &index))
			card_set_irq(card, dir, index, (uint32_t)value);
		else if (!strcmp(name, "rx_queues") || !strcmp(name, "tx_queues"))
			card->in_use[*name == 'r' ? NETIF_RX : NETIF_TX] = (uint32_t)value;
	}
}

/* The number after `label`, if `unit` follows it. tc rounds a size that it gives in Kb or Mb. */
static uint64_t number_after(const char *line, const char *label, const char *unit)
{
	const char *at = strstr(line, label);
	char *end;

	if (!at || !strspn(at += strlen(label), "0123456789"))
		return UINT64_MAX;
	uint64_t number = strtoull(at, &end, 10);

	return strncmp(end, unit, strlen(unit)) ? UINT64_MAX : number;
}

/*
 * "class mq 1:3 root leaf 8001:" or "qdisc tbf 8001: root", where the numbers are hexadecimal and
 * the first may be absent. What is of no use gets the index QUEUE_LIMIT.
 */
static struct netqueue parse_heading(char *line)
{
	struct netqueue class = netqueue_blank(NETIF_TX, QUEUE_LIMIT);
	const char *leaf = strstr(line, " leaf ");
	bool is_root = strstr(line, " root"), is_class = !strcmp(scan_word(&line), "class");
	const char *kind = scan_word(&line);
	char *end;

	if (!kind)
		return class;
	class.root = (uint16_t)strtoul(line, &end, 16);
	class.leaf = leaf ? (uint16_t)strtoul(leaf + 6, NULL, 16) : 0;
	if (is_class && *end == ':' && netqueue_has_class_per_queue(kind))
		class.index = strtoull(end + 1, NULL, 16) - 1;
	if (!is_class && is_root && netqueue_holds_packets(kind))
		class.index = 0;
	if (!is_class && (!strcmp(kind, "ingress") || !strcmp(kind, "clsact")))
		class = netqueue_blank(NETIF_RX, 0);
	return class;
}

/* Reads the output of `tc -s`, whose entries start with `heading`. */
static void read_tc(const struct root *root, const char *path, const char *heading,
		    struct counts *counts, struct buf *text)
{
	struct netqueue class = netqueue_blank(NETIF_TX, QUEUE_LIMIT);

	read_pasted(root, path, text);
	for (char *cursor = text->data, *line; (line = scan_line(&cursor));) {
		line = scan_trim(line);
		if (!strncmp(line, heading, strlen(heading))) {
			counts_take_class(counts, &class);
			class = parse_heading(line);
		} else if (!strncmp(line, "Sent ", 5)) {
			class.of[NETQUEUE_BYTES] = number_after(line, "Sent ", " bytes");
			class.of[NETQUEUE_PACKETS] = number_after(line, " bytes ", " pkt");
			class.of[NETQUEUE_DROPS] = number_after(line, "(dropped ", "");
		} else if (strstr(line, "backlog ")) {
			line = strstr(line, "backlog ");
			class.of[NETQUEUE_BACKLOG_BYTES] = number_after(line, "backlog ", "b ");
			class.of[NETQUEUE_BACKLOG] = number_after(line, "b ", "p");
		}
	}
	counts_take_class(counts, &class);
}

void nic_tree_read(const struct root *root, int64_t time, struct card *card)
{
	struct buf text = { 0 };

	for (int i = 0; i < SOURCE_COUNT; i++)
		counts_begin(&card->sources[i], time);
	counts_begin(&card->qdisc, time);
	read_statistics(root, card, &text);
	read_qstats(root, card, &text);
	read_tc(root, CLASSES_PATH(card), "class ", &card->sources[SOURCE_MQ], &text);
	read_tc(root, QDISCS_PATH(card), "qdisc ", &card->qdisc, &text);
	read_layout(root, card, &text);
	card->in_sysfs = card->examined = true;
	buf_free(&text);
}

static void format_driver(struct buf *out, const struct card *card)
{
	const struct ethtool_about *about = &card->about;

	if (*about->driver)
		buf_printf(out, "driver: %s\nversion: %s\nfirmware-version: %s\nbus-info: %s\n",
			   about->driver, about->version, about->firmware, about->bus);
}

static void format_statistics(struct buf *out, const struct card *card)
{
	const char *name = buf_text(&card->list.names);

	for (size_t i = 0; !card->problem && i < card->list.values.count; i++) {
		buf_printf(out, "%s     %s: %ju\n", i ? "" : "NIC statistics:\n", name,
			   (uintmax_t)card->list.values.at[i]);
		name = statistics_next_name(name);
	}
}

static void format_qstats(struct buf *out, const struct card *card)
{
	const struct counts *counts = &card->sources[SOURCE_QSTATS];

	for (int dir = 0; dir < NETIF_DIRS; dir++)
		for (size_t index = 0; index < counts->queues[dir].count; index++)
			for (size_t i = 0; i < COUNT_OF(qstats_names); i++)
				if (counts->queues[dir].at[index].of[i] != MISSING)
					buf_printf(out, "%s%zu_%s: %ju\n", netif_dir_names[dir],
						   index, qstats_names[i],
						   (uintmax_t)counts->queues[dir].at[index].of[i]);
}

static void format_figure(struct buf *out, const char *format, uint64_t figure)
{
	char number[24] = "-";

	if (figure != MISSING)
		snprintf(number, sizeof(number), "%ju", (uintmax_t)figure);
	buf_printf(out, format, number);
}

static void format_tc_counts(struct buf *out, const struct queue_counts *counts)
{
	format_figure(out, "\n Sent %s bytes", counts->of[NETQUEUE_BYTES]);
	format_figure(out, " %s pkt", counts->of[NETQUEUE_PACKETS]);
	format_figure(out, " (dropped %s)\n", counts->of[NETQUEUE_DROPS]);
	format_figure(out, " backlog %sb", counts->of[NETQUEUE_BACKLOG_BYTES]);
	format_figure(out, " %sp\n", counts->of[NETQUEUE_BACKLOG]);
}

static void format_classes(struct buf *out, const struct card *card)
{
	size_t counts[NETIF_DIRS];

	card_count_queues(card, counts);
	for (size_t index = 0; index < counts[NETIF_TX]; index++) {
		const struct queue_counts *class =
			counts_find(&card->sources[SOURCE_MQ], NETIF_TX, index);

		if (!class)
			continue;
		buf_printf(out, "class mq %.0x:%zx root", class->root, index + 1);
		if (class->leaf)
			buf_printf(out, " leaf %x:", class->leaf);
		format_tc_counts(out, class);
	}
}

/* The root's kind was not kept, and makes no difference. */
static void format_qdiscs(struct buf *out, const struct card *card)
{
	const struct queue_counts *root = counts_find(&card->qdisc, NETIF_TX, 0);
	const struct queue_counts *ingress = counts_find(&card->qdisc, NETIF_RX, 0);

	if (root) {
		buf_printf(out, "qdisc - %x: root", root->root);
		format_tc_counts(out, root);
	}
	if (ingress) {
		buf_puts(out, "qdisc ingress ffff: parent ffff:fff1");
		format_tc_counts(out, ingress);
	}
}

static void format_layout(struct buf *out, const struct card *card)
{
	size_t counts[NETIF_DIRS];

	card_count_queues(card, counts);
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		if (counts[dir])
			buf_printf(out, "%s_queues: %zu\n", netif_dir_names[dir], counts[dir]);
		for (size_t index = 0; index < counts[dir]; index++)
			if (card_irq(card, dir, index) != NONE)
				buf_printf(out, "%s%zu_irq: %u\n", netif_dir_names[dir], index,
					   card_irq(card, dir, index));
	}
}

static void write_file(struct capture *capture, const char *path, const struct card *card,
		       void (*format)(struct buf *, const struct card *))
{
	struct buf text = { 0 };

	format(&text, card);
	if (text.len)
		capture_write(capture, path, text.data, text.len);
	buf_free(&text);
}

void nic_tree_write(struct capture *capture, const struct card *card)
{
	write_file(capture, DRIVER_PATH(card), card, format_driver);
	write_file(capture, STATISTICS_PATH(card), card, format_statistics);
	write_file(capture, QSTATS_PATH(card), card, format_qstats);
	write_file(capture, CLASSES_PATH(card), card, format_classes);
	write_file(capture, QDISCS_PATH(card), card, format_qdiscs);
	write_file(capture, LAYOUT_PATH(card), card, format_layout);
}
