#include "readers/profile/profile.h"

struct profiles {
	struct calls calls;
	struct hottest hottest;
};

static void profile_declare(struct schema *schema)
{
	calls_declare(schema);
	hottest_declare(schema);
}

static void *profile_open(struct store *store)
{
	struct profiles *profiles = mem_zero(1, sizeof(*profiles));

	calls_open(&profiles->calls, store);
	hottest_open(&profiles->hottest, store);
	return profiles;
}

/* A refusal is no failure of the reader, which would be opened again at every sample. */
static bool profile_sample(void *state, const struct sample *sample, struct error *error)
{
	struct profiles *profiles = state;
	const struct error *refusal = calls_sample(&profiles->calls, sample);

	(void)error;
	if (refusal)
		ARRAY_PUSH(
			sample->store->faults,
			(struct fault){ "profile", *refusal, .harmless = !sample_is_live(sample) });
	hottest_sample(&profiles->hottest, sample);
	return true;
}

static void profile_close(void *state)
{
	struct profiles *profiles = state;

	calls_close(&profiles->calls);
	hottest_close(&profiles->hottest);
	free(profiles);
}

const struct reader profile_reader = {
	.name = "profile",
	.help = N_("The functions that CPU time is spent in, by sampling"),
	.declare = profile_declare,
	.open = profile_open,
	.sample = profile_sample,
	.close = profile_close,
};
