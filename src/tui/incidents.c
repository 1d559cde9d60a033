#include "tui/incidents.h"

#include <string.h>

enum { INCIDENT_LIMIT = 256 };

bool incident_of(const struct finding *finding, struct incident *incident)
{
	*incident = (struct incident){
		.id = finding->id,
		.key = map_text_key(finding->key),
		.kind = finding->kind,
		.severity = finding->severity,
		.since = finding->since,
		.until = finding->since + MAX(finding->duration, 0),
		.provisional = !finding->confirmed,
		.listed = true,
	};
	return finding->since != TIME_UNKNOWN;
}

static void note(struct incidents *incidents, struct incident incident)
{
	for (size_t i = incidents->count; i-- > 0;) {
		if (incidents->at[i].id == incident.id) {
			incidents->at[i] = incident;
			return;
		}
	}
	if (incidents->count == INCIDENT_LIMIT)
		memmove(incidents->at, incidents->at + 1, --incidents->count * sizeof(incident));
	ARRAY_PUSH(*incidents, incident);
}

static bool is_replaced(const struct incident *incident, struct finding_list list)
{
	for (size_t i = 0; incident->listed && i < list.count; i++)
		if (list.at[i]->id != incident->id &&
		    map_text_key(list.at[i]->key) == incident->key)
			return true;
	return false;
}

/* A provisional one is noted again for as long as it is listed. */
static void forget_outdated(struct incidents *incidents, struct finding_list list)
{
	size_t kept = 0;

	for (size_t i = 0; i < incidents->count; i++) {
		struct incident incident = incidents->at[i];

		if (incident.provisional || is_replaced(&incident, list))
			continue;
		incident.listed = false;
		incidents->at[kept++] = incident;
	}
	incidents->count = kept;
}

void incidents_note(struct incidents *incidents, const struct follower *findings)
{
	struct finding_list list = findings_list(findings);
	struct incident incident;

	list.count = MIN(list.count, INCIDENT_LIMIT);
	forget_outdated(incidents, list);
	for (size_t i = 0; i < list.count; i++)
		if (incident_of(list.at[i], &incident))
			note(incidents, incident);
}
