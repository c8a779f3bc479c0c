// own_onnx MODEL: passes the model through this program's classes, and then verifies it.

#include <exactq/exactq.hpp>
#include <iostream>

#include "onnx.pb.h"

int main(int count, char** arguments) {
  onnx::ModelProto proto;
  if (!proto.ParseFromString(exactq::serialize_model(exactq::load_model(arguments[count - 1]))))
    return 1;
  proto.set_mine("a field that exactq does not know");
  const exactq::Model model = exactq::parse_model(proto.SerializeAsString());
  std::cout << exactq::reports::to_text(exactq::verify(model));
}
