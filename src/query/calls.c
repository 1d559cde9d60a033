#include "query/calls.h"

#include <string.h>

#define CALL_TABLE "call"

/* No real stack is deeper. A damaged recording must not make one that is. */
enum { DEEPEST = 1024 };

bool profile_choose_cgroup(struct profile_request *request, const char *path, struct error *error)
{
	if (!path || strlen(path) >= sizeof(request->cgroup))
		return FAIL(error, _("the cgroup's path is not known, or is too long"));
	request->kind = PROFILE_CGROUP;
	memcpy(request->cgroup, path, strlen(path) + 1);
	return true;
}

bool profile_demand(const struct schema *schema, const struct profile_request *request,
		    struct demand *demand)
{
	const struct table_def *table = schema_table(schema, CALL_TABLE);

	if (!table || !table->key)
		return false;
	demand_field(demand, table, table->key, REACH_ALL);
	demand->profile = *request;
	return true;
}

static uint64_t number_of(const struct table *table, uint32_t slot, const struct field *field)
{
	struct value value = value_of_field(table, slot, field);

	return value.type == VALUE_UINT ? value.unsigned_number : 0;
}

static uint64_t summary(const struct store *store, const char *name)
{
	const struct table *system = store_table_for(store, TABLE_MACHINE);

	if (!system || !system->row_count)
		return 0;
	return number_of(system, table_next(system, 0), schema_field(system->def, name));
}

bool profile_is_answer(const struct store *store, const struct profile_request *request)
{
	return summary(store, "profile.request") == request->serial ||
	       (!summary(store, "profile.request") && profile_refusal(store));
}

const char *profile_refusal(const struct store *store)
{
	const struct fault *fault = store_fault(store, "profile");

	return fault ? fault_reason(fault) : NULL;
}

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(((const struct call *)a)->key, ((const struct call *)b)->key);
}

static const char *text_of(const struct table *table, uint32_t slot, const struct field *field)
{
	const char *text = value_text(table, slot, field);

	return text ? text : "";
}

/* Each has its caller's key in place of a position. */
static void read_rows(struct profile *profile, const struct table *table)
{
	const struct table_def *def = table->def;
	const struct field *function = schema_field(def, "function"),
			   *file = schema_field(def, "file"), *code = schema_field(def, "code"),
			   *own = schema_field(def, "own"), *caller = schema_field(def, "caller");

	table_for_each(slot, table)
		ARRAY_PUSH(profile->calls,
			   (struct call){
				   .key = number_of(table, slot, def->key),
				   .function = text_of(table, slot, function),
				   .file = value_text(table, slot, file),
				   .code = text_of(table, slot, code),
				   .own = number_of(table, slot, own),
				   .caller = (uint32_t)number_of(table, slot, caller),
			   });
	qsort(profile->calls.at + 1, profile->calls.count - 1, sizeof(struct call), compare_keys);
}

/* A caller comes before those that it called, so the totals can be added up from the end. */
static void find_callers(struct profile *profile)
{
	struct call *calls = profile->calls.at;

	for (size_t i = 1; i < profile->calls.count; i++) {
		const struct call *caller = bsearch(&(struct call){ .key = calls[i].caller }, calls,
						    i, sizeof(*calls), compare_keys);

		calls[i].caller =
			caller && caller->depth < DEEPEST ? (uint32_t)(caller - calls) : 0;
		calls[i].depth = calls[calls[i].caller].depth + 1;
	}
	for (size_t i = profile->calls.count; i-- > 1;) {
		calls[i].samples += calls[i].own;
		calls[calls[i].caller].samples += calls[i].samples;
	}
}

static int compare_names(const void *a, const void *b)
{
	const struct call *one = *(struct call *const *)a, *other = *(struct call *const *)b;
	int order = strcmp(one->function, other->function);

	return order ? order : COMPARE(one->key, other->key);
}

static void link_callees(struct profile *profile)
{
	struct call *calls = profile->calls.at;
	struct call **by_name = mem_zero(profile->calls.count, sizeof(*by_name));

	for (size_t i = 0; i < profile->calls.count; i++) {
		by_name[i] = &calls[i];
		calls[i].first_callee = calls[i].next = calls[i].function_at = NONE;
	}
	qsort((void *)(by_name + 1), profile->calls.count - 1, sizeof(*by_name), compare_names);
	for (size_t i = profile->calls.count; i-- > 1;) {
		by_name[i]->next = calls[by_name[i]->caller].first_callee;
		calls[by_name[i]->caller].first_callee = (uint32_t)(by_name[i] - calls);
	}
	free((void *)by_name);
}

static uint64_t identity_of(const char *name, const char *file, const char *code)
{
	return map_text_key(name) + 3 * map_text_key(file ? file : "") + 5 * map_text_key(code);
}

static bool is_recursion(const struct profile *profile, const struct call *call)
{
	for (uint32_t at = call->caller; at; at = profile->calls.at[at].caller)
		if (profile->calls.at[at].function_at == call->function_at)
			return true;
	return false;
}

static void add_up_functions(struct profile *profile)
{
	struct map positions = { 0 };

	for (size_t i = 1; i < profile->calls.count; i++) {
		struct call *call = &profile->calls.at[i];
		uint64_t identity = identity_of(call->function, call->file, call->code);

		if (!strcmp(call->code, "process"))
			continue;
		if (map_get(&positions, identity) == NONE) {
			map_put(&positions, identity, (uint32_t)profile->functions.count);
			ARRAY_PUSH(profile->functions,
				   (struct function_total){ call->function, call->file,
							    .code = call->code });
		}
		call->function_at = map_get(&positions, identity);
		struct function_total *total = &profile->functions.at[call->function_at];

		total->own += call->own;
		total->samples += is_recursion(profile, call) ? 0 : call->samples;
	}
	map_free(&positions);
}

static int compare_totals(const void *a, const void *b)
{
	const struct function_total *one = a, *other = b;

	if (one->own != other->own)
		return COMPARE(other->own, one->own);
	return one->samples != other->samples ? COMPARE(other->samples, one->samples)
					      : strcmp(one->name, other->name);
}

void profile_read(struct profile *profile, const struct store *store)
{
	const struct table *table = store_table(store, CALL_TABLE);

	profile->calls.count = profile->functions.count = 0;
	ARRAY_PUSH(profile->calls, (struct call){ .function = "", .code = "", .caller = NONE });
	if (table)
		read_rows(profile, table);
	find_callers(profile);
	link_callees(profile);
	add_up_functions(profile);
	if (profile->functions.count)
		qsort(profile->functions.at, profile->functions.count,
		      sizeof(struct function_total), compare_totals);
	profile->samples = profile->calls.at[0].samples;
	profile->lost = summary(store, "profile.lost");
	profile->cut_short = summary(store, "profile.cut");
	profile->detached = summary(store, "profile.ended") == 2;
	profile->hertz = summary(store, "profile.hertz");
	profile->time = (int64_t)summary(store, "profile.time");
	profile->with_kernel = summary(store, "profile.kernel");
	profile->ended = summary(store, "profile.ended");
}

void profile_free(struct profile *profile)
{
	free(profile->calls.at);
	free(profile->functions.at);
}

uint32_t profile_next(const struct profile *profile, uint32_t at)
{
	if (profile->calls.at[at].first_callee != NONE)
		return profile->calls.at[at].first_callee;
	while (at != NONE && profile->calls.at[at].next == NONE)
		at = profile->calls.at[at].caller;
	return at == NONE ? NONE : profile->calls.at[at].next;
}
