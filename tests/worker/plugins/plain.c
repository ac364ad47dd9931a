/* A plugin in plain C. The build also spoils it in several ways, through ABI_VERSION, HOST_SIZE and ENTRY. */
#include <skald/plugin.h>

#ifndef ABI_VERSION
#define ABI_VERSION SKALD_ABI_VERSION
#endif
#ifndef HOST_SIZE
#define HOST_SIZE sizeof(skald_host)
#endif
#ifndef ENTRY
#define ENTRY skald_plugin_entry
#endif

#define BYTES(literal) {literal, sizeof(literal) - 1}

static void echo(void* state, const skald_command* command) {
  const skald_outcome outcome = {.status = SKALD_OK, .output = command->input};
  (void)state;
  command->host->answer(command, &outcome);
}

static void answer_with(void* outcome, const skald_command* command) {
  if (outcome != NULL) command->host->answer(command, outcome);
}

static void load(const skald_host* host) {
  static skald_outcome cut_short = {.status = SKALD_OK, .output = BYTES("\x92\x01")};
  static skald_outcome not_utf8 = {.status = SKALD_OK, .output = BYTES("\xa1\xff")};
  static skald_outcome no_status = {.status = 99};
  static const skald_handler handlers[] = {
      {.name = BYTES("c.echo"), .run = echo},
      {.name = BYTES("c.mute"), .run = answer_with},
      {.name = BYTES("c.cut_short"), .run = answer_with, .state = &cut_short},
      {.name = BYTES("c.not_utf8"), .run = answer_with, .state = &not_utf8},
      {.name = BYTES("c.no_status"), .run = answer_with, .state = &no_status},
  };
  for (size_t index = 0; index < sizeof handlers / sizeof *handlers; ++index) host->handle(host, &handlers[index]);
}

const skald_plugin ENTRY = {ABI_VERSION, HOST_SIZE, load};
