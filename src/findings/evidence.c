#include "findings/evidence.h"

#include <string.h>

void citations_add(struct citations *cited, const char *name, struct value value)
{
	for (size_t i = 0; i < cited->count; i++)
		if (!strcmp(cited->at[i].name, name))
			return;
	if (value.type == VALUE_TEXT)
		value.text = mem_string(value.text);
	ARRAY_PUSH(*cited, (struct citation){ mem_string(name), value });
}

void citations_free(struct citations *cited)
{
	for (size_t i = 0; i < cited->count; i++) {
		free(cited->at[i].name);
		if (cited->at[i].value.type == VALUE_TEXT)
			free((void *)cited->at[i].value.text);
	}
	free(cited->at);
	*cited = (struct citations){ 0 };
}

void evidence_own(struct evidence *evidence)
{
	char **texts[] = { &evidence->sentence, &evidence->advice, &evidence->culprit };
	struct citations borrowed = evidence->cited;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = *texts[i] ? mem_string(*texts[i]) : NULL;
	evidence->cited = (struct citations){ 0 };
	for (size_t i = 0; i < borrowed.count; i++)
		citations_add(&evidence->cited, borrowed.at[i].name, borrowed.at[i].value);
}

void evidence_free(struct evidence *evidence)
{
	free(evidence->sentence);
	free(evidence->advice);
	free(evidence->culprit);
	citations_free(&evidence->cited);
}
