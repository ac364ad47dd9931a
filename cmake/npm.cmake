# Installs the current folder's locked npm packages into its build folder, for whatever depends on ${npm_packages}.
# The source tree is never written to, so several builds can share it.
set(npm_packages ${CMAKE_CURRENT_BINARY_DIR}/node_modules/.package-lock.json)
set(manifests ${CMAKE_CURRENT_SOURCE_DIR}/package.json ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json)
add_custom_command(
  OUTPUT ${npm_packages}
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND npm ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  DEPENDS ${manifests}
  COMMENT "Installing npm packages")
