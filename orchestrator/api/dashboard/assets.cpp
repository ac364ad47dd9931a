#include "orchestrator/api/dashboard/assets.hpp"

#include <array>

// The assembler reads each file as it is; the compiler would take seconds over the same bytes as an array.
#define SKALD_EMBED(name, file)                                                                       \
  asm(".pushsection .rodata\n" #name "_begin: .incbin \"" SKALD_DASHBOARD_FILES "/" file "\"\n" #name \
      "_end: .popsection");                                                                           \
  extern "C" [[gnu::visibility("hidden")]] const char name##_begin[], name##_end[]

SKALD_EMBED(skald_page, "index.html");
SKALD_EMBED(skald_script, "main.js");
SKALD_EMBED(skald_style, "main.css");
SKALD_EMBED(skald_icon, "icon.svg");
SKALD_EMBED(skald_licenses, "licenses.txt");

namespace skald::api {

std::span<const Asset> dashboard_assets() {
  static const std::array assets{
      Asset{"/index.html", "text/html; charset=utf-8", {skald_page_begin, skald_page_end}},
      Asset{"/main.js", "text/javascript; charset=utf-8", {skald_script_begin, skald_script_end}},
      Asset{"/main.css", "text/css; charset=utf-8", {skald_style_begin, skald_style_end}},
      Asset{"/icon.svg", "image/svg+xml", {skald_icon_begin, skald_icon_end}},
      Asset{"/licenses.txt", "text/plain; charset=utf-8", {skald_licenses_begin, skald_licenses_end}},
  };
  return assets;
}

}  // namespace skald::api
