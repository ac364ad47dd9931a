#include "common/yaml/events.hpp"

#include <algorithm>

#include <utf8.h>
#include <yaml.h>

#include "common/invariant.hpp"
#include "common/text.hpp"
#include "common/yaml/literal.hpp"

namespace skald::yaml {
namespace {

constexpr std::size_t excerpt_bytes = 80;

// JSON spells some characters as two escapes, \ud83d\ude00, which libyaml refuses. Only libyaml knows whether a
// backslash is an escape, so the pair goes through it with a noncharacter for each backslash, and is read afterwards.
constexpr std::string_view backslash = "\\";
constexpr std::string_view stand_in = "\uFDD0";

struct SurrogatePair {
  std::string_view high, low;  // Each as "ud83d".
  std::uint32_t character;
  std::size_t bytes;
};

std::optional<SurrogatePair> pair_at(std::string_view text, std::string_view lead) {
  const std::size_t half = lead.size() + 5;
  if (text.size() < 2 * half || !text.starts_with(lead) || !text.substr(half).starts_with(lead)) return std::nullopt;
  const std::string_view high = text.substr(lead.size(), 5);
  const std::string_view low = text.substr(half + lead.size(), 5);
  const std::uint32_t upper = hexadecimal(high.substr(1)).value_or(0) - 0xd800;
  const std::uint32_t lower = hexadecimal(low.substr(1)).value_or(0) - 0xdc00;
  if (high[0] != 'u' || low[0] != 'u' || upper >= 0x400 || lower >= 0x400) return std::nullopt;
  return SurrogatePair{high, low, 0x10000 + (upper << 10) + lower, 2 * half};
}

template <typename Spell>
std::string with_pairs_respelt(std::string_view text, std::string_view lead, Spell spell) {
  std::string respelt;
  while (!text.empty()) {
    const auto pair = pair_at(text, lead);
    const std::size_t bytes = pair ? pair->bytes : text.starts_with(R"(\\)") ? 2 : 1;
    pair ? respelt += spell(*pair) : respelt += text.substr(0, bytes);
    text.remove_prefix(bytes);
  }
  return respelt;
}

std::string hide_pairs(std::string_view source) {
  return with_pairs_respelt(source, backslash, [](const SurrogatePair& pair) {
    return fmt::format("{0}{1}{0}{2}", stand_in, pair.high, pair.low);
  });
}

std::string restore_pairs(std::string_view text, bool has_escapes) {
  return with_pairs_respelt(text, stand_in, [&](const SurrogatePair& pair) {
    if (!has_escapes) return fmt::format("\\{}\\{}", pair.high, pair.low);
    std::string character;
    utf8::unchecked::append(pair.character, std::back_inserter(character));
    return character;
  });
}

Position position(const yaml_mark_t& mark) { return {mark.line + 1, mark.column + 1}; }

std::string text_of(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

YamlEvent converted(const yaml_event_t& event) {
  using Kind = YamlEvent::Kind;
  const auto make = [&](Kind kind) { return YamlEvent{kind, position(event.start_mark), position(event.end_mark)}; };
  const auto value = [&](Kind kind, const auto& data, bool flow) {
    YamlEvent made = make(kind);
    made.anchor = text_of(data.anchor);
    made.tag = text_of(data.tag);
    made.flow = flow;
    return made;
  };
  switch (event.type) {
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT: return make(Kind::begin);
    case YAML_SEQUENCE_START_EVENT:
      return value(Kind::list, event.data.sequence_start, event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
    case YAML_MAPPING_START_EVENT:
      return value(Kind::map, event.data.mapping_start, event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE);
    case YAML_ALIAS_EVENT: {
      YamlEvent alias = make(Kind::alias);
      alias.anchor = text_of(event.data.alias.anchor);
      return alias;
    }
    case YAML_SCALAR_EVENT: {
      const auto& data = event.data.scalar;
      YamlEvent scalar = value(Kind::scalar, data, false);
      scalar.text = restore_pairs({reinterpret_cast<const char*>(data.value), data.length},
                                  data.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE);
      scalar.plain = data.style == YAML_PLAIN_SCALAR_STYLE;
      return scalar;
    }
    default: return make(Kind::end);
  }
}

bool is_quoted(const yaml_event_t& scalar) {
  const auto style = scalar.data.scalar.style;
  return style == YAML_SINGLE_QUOTED_SCALAR_STYLE || style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

// A guess, good enough for advice: the line's first quote may be an apostrophe.
bool has_bare_expression(std::string_view line) {
  char open = 0;
  for (std::size_t index = 0; index < line.size(); ++index) {
    if (open == 0 && line.substr(index).starts_with("${")) return true;
    if (line[index] == open) {
      open = 0;
    } else if (open == 0 && (line[index] == '"' || line[index] == '\'')) {
      open = line[index];
    }
  }
  return false;
}

std::string_view advice_for(std::string_view line, std::string_view problem) {
  if (line.substr(0, line.find_first_not_of(" \t-")).contains('\t')) return "; indent with spaces, not tabs";
  if (line.contains("\u00a0")) return "; the line holds a no-break space, which YAML does not count as a space";
  if (has_bare_expression(line)) {
    return "; put the value in quotes, as in \"${...}\": YAML needs them inside { } or [ ], and around ': ' or ' #'";
  }
  if (problem.starts_with("mapping values")) return "; check the indentation, and put text that holds ': ' in quotes";
  if (problem.starts_with("did not find expected key") || problem.starts_with("did not find expected '-'")) {
    return "; check the indentation and the quotes";
  }
  return "";
}

void destroy(yaml_parser_t* parser) {
  yaml_parser_delete(parser);
  delete parser;
}

}  // namespace

YamlEvents::YamlEvents(std::string_view source)
    : source_{hide_pairs(without_bom(source))}, line_starts_{0}, parser_{new yaml_parser_t{}, destroy} {
  for (std::size_t end = 0; (end = source_.find_first_of("\r\n", end)) != std::string_view::npos;) {
    end += source_.compare(end, 2, "\r\n") == 0 ? 2 : 1;
    line_starts_.push_back(end);
  }
  check_source();
  invariant(yaml_parser_initialize(parser_.get()) != 0, "there is memory for a YAML parser");
  yaml_parser_set_input_string(parser_.get(), reinterpret_cast<const unsigned char*>(source_.data()), source_.size());
}

void YamlEvents::check_source() const {
  if (const auto bad = utf8::find_invalid(source_.begin(), source_.end()); bad != source_.end()) {
    reject(position_of(bad - source_.begin()), "the text is not UTF-8; save the file in that encoding");
  }
  // libyaml would end a line at these, as YAML 1.1 did and 1.2 does not.
  for (const std::string_view character : {"\u0085", "\u2028", "\u2029"}) {
    if (const std::size_t offset = source_.find(character); offset != std::string_view::npos) {
      reject(position_of(offset), "write the character {} as that escape, inside double quotes", printable(character));
    }
  }
  // No tag could use them, and libyaml would take time in the square of their number.
  for (std::size_t number = 1; number <= line_starts_.size(); ++number) {
    if (line(number).starts_with("%TAG")) reject({number, 1}, "%TAG directives are not supported");
  }
}

YamlEvent YamlEvents::next() {
  yaml_event_t raw;
  if (yaml_parser_parse(parser_.get(), &raw) == 0) reject_syntax();
  const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> owner{&raw, yaml_event_delete};
  YamlEvent event = converted(raw);
  if (event.kind == YamlEvent::Kind::scalar) {
    long_quote_ = is_quoted(raw) && event.end.line > event.at.line ? std::optional{event.at} : std::nullopt;
  }
  return event;
}

std::string_view YamlEvents::line_from(Position at) const {
  const std::string_view whole = line(at.line);
  const auto* rest = whole.begin();
  utf8::unchecked::advance(rest, std::min(at.column - 1, length_of(whole)));
  return {rest, whole.end()};
}

std::string_view YamlEvents::line(std::size_t number) const {
  if (number > line_starts_.size()) return {};
  const std::size_t end = number == line_starts_.size() ? source_.size() : line_starts_[number];
  return std::string_view{source_}.substr(0, end).substr(line_starts_[number - 1]);
}

Position YamlEvents::position_of(std::size_t offset) const {
  const std::size_t number = std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin();
  return {number, 1 + length_of(line(number).substr(0, offset - line_starts_[number - 1]))};
}

void YamlEvents::reject_syntax() const {
  invariant(parser_->error != YAML_MEMORY_ERROR, "there is memory for a YAML parser");
  const std::string_view problem = parser_->problem;
  if (parser_->error == YAML_READER_ERROR) reject(position_of(parser_->problem_offset), "not YAML: {}", problem);

  const std::string_view context = parser_->context == nullptr ? "" : parser_->context;
  const Position began = position(parser_->context_mark);
  const Position end_of_text = position_of(source_.find_last_not_of(" \t\r\n") + 1);
  const bool in_a_token = parser_->error == YAML_SCANNER_ERROR;
  const Position found =
      in_a_token ? position(parser_->problem_mark) : std::min(position(parser_->problem_mark), end_of_text);
  if (context == "while scanning a quoted scalar") reject(began, "this quote is never closed");
  if (long_quote_) reject(*long_quote_, "this quote is not closed on its line, and what follows it is not YAML");

  const Position at = context == "while scanning a simple key" ? began : found;
  std::string advice{advice_for(line(at.line), problem)};
  if (advice.empty() && context.starts_with("while parsing a flow")) {
    advice = fmt::format("; the bracket was opened on line {}{}", began.line, advice_for(line(began.line), problem));
  }
  const auto is_slashed = [&](std::size_t number) { return trimmed(line(number)).starts_with("//"); };
  if (is_slashed(at.line) || (at.line > 1 && is_slashed(at.line - 1))) advice = "; a comment begins with #, not //";
  reject(at, "{} is not YAML: {}{}", quote(shortened(trimmed(line(at.line)), excerpt_bytes)), problem, advice);
}

}  // namespace skald::yaml
