#include "readers/socket/hooks.h"

#include <errno.h>
#include <string.h>

enum { COPY_STEP = 256 };

static bool attach_all(struct ebpf *ebpf, const char *const *programs)
{
	struct error ignored;

	while (*programs && ebpf_attach(ebpf, *programs, &ignored) >= 0)
		programs++;
	return !*programs;
}

static struct ebpf *try_hooks(const struct hooks *hooks, const char *const *chosen,
			      const char *const *others)
{
	struct error ignored;
	struct ebpf *ebpf = ebpf_open(hooks->image, &ignored);

	if (!ebpf)
		return NULL;
	for (; *others; others++)
		ebpf_leave_out(ebpf, *others);
	if (ebpf_set_constants(ebpf, ".rodata.settings", hooks->settings, hooks->settings_size) &&
	    ebpf_load(ebpf, &ignored) && attach_all(ebpf, hooks->common) &&
	    attach_all(ebpf, chosen))
		return ebpf;
	ebpf_close(ebpf);
	return NULL;
}

/* The tracepoints came in 6.3, but miss sendfile() until 6.5. An old kernel may be given them. */
struct ebpf *hooks_attach(const struct hooks *hooks, const struct sample *sample)
{
	struct ebpf *ebpf = NULL;
	struct error ignored;

	if (!ebpf_possible(sample->root, sample->demand->no_bpf, &ignored))
		return NULL;
	if (strverscmp(sample->store->host.kernel, "6.5") < 0)
		ebpf = try_hooks(hooks, hooks->at_functions, hooks->at_tracepoints);
	return ebpf ? ebpf : try_hooks(hooks, hooks->at_tracepoints, hooks->at_functions);
}

bool hooks_copy_map(const struct ebpf *ebpf, const char *map, bool take, struct map_copy *copy)
{
	int fd = ebpf_map(ebpf, map), problem = 0;
	uint32_t bucket = 0;

	copy->count = 0;
	for (void *from = NULL; !problem; from = &bucket) {
		if (copy->cap < copy->count + COPY_STEP) {
			copy->cap = 2 * copy->count + COPY_STEP;
			copy->keys = mem_resize(copy->keys, copy->cap, copy->key_size);
			copy->values = mem_resize(copy->values, copy->cap, copy->value_size);
		}
		__u32 count = (__u32)(copy->cap - copy->count);

		problem = -(take ? ebpf->bpf_map_lookup_and_delete_batch
				 : ebpf->bpf_map_lookup_batch)(
			fd, from, &bucket, (char *)copy->keys + copy->count * copy->key_size,
			(char *)copy->values + copy->count * copy->value_size, &count, NULL);
		if (!problem || problem == ENOENT)
			copy->count += count;
	}
	return problem == ENOENT;
}

void map_copy_free(struct map_copy *copy)
{
	free(copy->keys);
	free(copy->values);
}
