# cmake -DSOURCE=... -DOUT=... -P public_headers.cmake
# Copies the public headers, and those that they include, to OUT/exactq. Their includes get that
# prefix too, so that no name such as graph/model.hpp can collide with one of a user's.
cmake_minimum_required(VERSION 3.24)
file(REMOVE_RECURSE ${OUT})

set(pending api/exactq.hpp api/gtest.hpp)
while(pending)
  list(POP_FRONT pending header)
  string(REGEX REPLACE "^api/" "" name ${header})
  if(EXISTS ${OUT}/exactq/${name})
    continue()
  endif()
  file(READ ${SOURCE}/${header} text)
  string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
  list(TRANSFORM includes REPLACE "#include \"" "")
  list(APPEND pending ${includes})
  string(REGEX REPLACE "#include \"(api/)?" "#include \"exactq/" text "${text}")
  file(WRITE ${OUT}/exactq/${name} "${text}")
endwhile()
