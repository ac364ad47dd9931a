#include "orchestrator/api/dashboard/assets.hpp"

#include <array>

// The assembler reads each file as it is; the compiler would take seconds over the same bytes as an array.
#define SKALD_EMBED(name, file)                                                                       \
  asm(".pushsection .rodata\n" #name "_begin: .incbin \"" SKALD_DASHBOARD_FILES "/" file "\"\n" #name \
      "_end: .popsection");                                                                           \
  extern "C" [[gnu::visibility("hidden")]] const char name##_begin[], name##_end[]

SKALD_EMBED(skald_page, "index.html");

namespace skald::api {

std::span<const Asset> dashboard_assets() {
  static const std::array assets{
      Asset{"/index.html", "text/html; charset=utf-8", {skald_page_begin, skald_page_end}},
  };
  return assets;
}

}  // namespace skald::api
