/* A subscriber in plain C, which emits what its event's data lists. */
#include <skald/plugin.h>
#include <string.h>

#define BYTES(literal) {literal, sizeof(literal) - 1}

static int is(skald_bytes bytes, const char* text) {
  return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static void pass_on(void* state, const skald_command* event) {
  const skald_outcome emitting = {.status = SKALD_OK, .output = event->input};
  const skald_outcome refusal = {.status = SKALD_FAILED, .message = BYTES("it came by another way")};
  const int expected = is(event->id, "one") && is(event->step, "placed") && is(event->event_id, "e") &&
                       is(event->event_cause, "c") && is(event->event_source, "s") && event->event_hops == 3;
  (void)state;
  event->host->answer(event, expected ? &emitting : &refusal);
}

static void load(const skald_host* host) {
  static const skald_bytes done = BYTES("done");
  const skald_subscription subscription = {.subscriber = BYTES("c"),
                                           .handler = {.name = BYTES("placed"), .run = pass_on},
                                           .emits = &done,
                                           .emits_count = 1,
                                           .timeout_ms = 30000,
                                           .backoff_ms = 200,
                                           .max_backoff_ms = 30000};
  const skald_watch watch = {BYTES("c"), BYTES("placed"), &done, 1, 500, BYTES("late")};
  host->subscribe(host, &subscription);
  host->watch(host, &watch);
}

const skald_plugin skald_plugin_entry = {SKALD_ABI_VERSION, sizeof(skald_host), load};
