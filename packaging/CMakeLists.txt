# What is installed. The programs find all of it relative to bin/, so a prefix can be moved. See docs/install.md.
# A program, plugin, library or public header that is added elsewhere needs no line here.

# The targets of one TYPE that are defined so far in FOLDER and below it.
function(targets_in folder type result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  set(found "")
  foreach(target ${targets})
    get_target_property(its_type ${target} TYPE)
    if(its_type STREQUAL type)
      list(APPEND found ${target})
    endif()
  endforeach()
  foreach(child ${children})
    targets_in(${child} ${type} below)
    list(APPEND found ${below})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# `installable` builds what only an installation needs, on top of `all`.
add_custom_target(installable)

# Installs as PATH what the command prints.
function(install_output path)
  cmake_parse_arguments(arg "" "" "COMMAND;DEPENDS" ${ARGN})
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  add_custom_command(OUTPUT ${name} COMMAND ${arg_COMMAND} > ${name} DEPENDS ${arg_DEPENDS} VERBATIM)
  add_custom_target(print_${name} DEPENDS ${name})
  add_dependencies(installable print_${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()

add_subdirectory(library)

targets_in(${PROJECT_SOURCE_DIR} EXECUTABLE programs)
list(FILTER programs INCLUDE REGEX "^skald")
install(TARGETS ${programs} DESTINATION bin)
foreach(program ${programs})
  target_link_options(${program} PRIVATE "LINKER:-rpath,$ORIGIN/../lib/skald/runtime") # See debian/build.
  install_output(share/man/man1/${program}.1 COMMAND ${program} --manual DEPENDS ${program})
endforeach()

# A variable of the packager's must not reach the command.
set(completion env -i $<TARGET_FILE:skald> completion)
install_output(share/bash-completion/completions/skald.bash COMMAND ${completion} bash DEPENDS skald)
install_output(share/zsh/site-functions/_skald COMMAND ${completion} zsh DEPENDS skald)
install_output(share/fish/vendor_completions.d/skald.fish COMMAND ${completion} fish DEPENDS skald)

targets_in(${PROJECT_SOURCE_DIR} MODULE_LIBRARY plugins)
install(TARGETS ${plugins} DESTINATION lib/skald/plugins)
add_dependencies(installable ${programs} ${plugins})

# The Python and Node packages. The starters find them in the build folder too, by links.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/skald)
foreach(language python node)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/client/${language} ${PROJECT_BINARY_DIR}/share/skald/${language} SYMBOLIC)
endforeach()
file(GLOB modules CONFIGURE_DEPENDS LIST_DIRECTORIES false ${PROJECT_SOURCE_DIR}/client/python/skald/*)
foreach(module ${modules})
  file(REAL_PATH ${module} original)
  install(FILES ${original} DESTINATION share/skald/python/skald)
endforeach()
set(node ${PROJECT_SOURCE_DIR}/client/node)
install_output(share/skald/skald-node.tgz
  COMMAND tar --create --gzip --owner=0 --group=0 --transform=s,^,package/, --directory ${node} package.json dist
  DEPENDS node_package ${node}/dist/barrier.sql)

install(DIRECTORY ../examples DESTINATION share/skald PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ../docs DESTINATION share/doc/skald)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md DESTINATION share/doc/skald)
install(FILES ${PROJECT_BINARY_DIR}/orchestrator/api/dashboard/dist/licenses.txt
  DESTINATION share/doc/skald RENAME dashboard-licences.txt)

# Installs a file with @prefix@ filled in, which is known only then.
function(install_filled file folder)
  install(CODE "
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
    file(MAKE_DIRECTORY \"\$ENV{DESTDIR}\${prefix}/${folder}\")
    configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/${file}]] \"\$ENV{DESTDIR}\${prefix}/${folder}\" @ONLY NO_SOURCE_PERMISSIONS)")
endfunction()

install_filled(etc/orchestrator.yaml share/skald/etc)
install_filled(etc/workers/example.yaml share/skald/etc/workers)
foreach(unit skald-orchestrator.service skald-worker@.service)
  install_filled(systemd/${unit} lib/systemd/system)
  install(FILES systemd/sandbox.conf DESTINATION lib/systemd/system/${unit}.d RENAME 10-sandbox.conf)
endforeach()
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME skald.conf)
install(FILES systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME skald.conf)
