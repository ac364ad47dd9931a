#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/xml_parser.hpp>

#include "cli/drill/report.hpp"
#include "common/text.hpp"

namespace skald::cli::drill {
namespace {

using boost::property_tree::ptree;

// The only two printable characters that XML cannot hold, even as references.
std::string fit_for_xml(std::string text) {
  for (const char* banned : {"\uFFFE", "\uFFFF"}) boost::replace_all(text, banned, "\uFFFD");
  return text;
}

void set(ptree& element, const std::string& attribute, std::string_view value) {
  element.put("<xmlattr>." + attribute, fit_for_xml(printable(value)));
}

ptree test_case(const Report& report, const Verdict& verdict) {
  ptree element;
  set(element, "classname", report.saga);
  set(element, "name", verdict.path.name());
  set(element, "time", fmt::format("{:.3f}", std::chrono::duration<double>{verdict.time}.count()));
  if (verdict.failed()) {
    set(element.put("failure", fit_for_xml(explanation_of(verdict))), "message", verdict.findings.front().what);
  } else if (!verdict.not_run.empty()) {
    set(element.put("skipped", ""), "message", verdict.not_run);
  }
  return element;
}

}  // namespace

bool write_junit(const Report& report, std::ostream& file) {
  ptree document;
  ptree& suite = document.put("testsuites.testsuite", "");
  set(suite, "name", "skald drill " + report.saga);
  set(suite, "tests", std::to_string(report.verdicts.size()));
  set(suite, "failures", std::to_string(report.failed()));
  set(suite, "errors", "0");
  set(suite, "skipped", std::to_string(report.not_run()));
  for (const Verdict& verdict : report.verdicts) suite.add_child("testcase", test_case(report, verdict));
  if (!report.why_stopped.empty()) suite.put("system-out", fit_for_xml(printable(report.why_stopped)));
  std::ostringstream text;
  write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
  return (file << text.str()).flush().good();
}

}  // namespace skald::cli::drill
