#include "plan/own_types.h"

#include <algorithm>

#include "config/keywords.h"

namespace gpuexp::plan {

ElementType declared_type(const config::Expression& type, const Context& context) {
  if (!context.lacks_param_of(type)) return config::type_named(context.word(type));
  for (const Family& family : context.planned.families) {
    Context of_member = context;
    expr::Scope scope = context.scope;
    walk_members(family, scope, [&](const Member& first) {
      of_member.scope.insert(of_member.scope.end(), first.params.begin(), first.params.end());
      return false;
    });
    if (of_member.lacks_param_of(type)) continue;
    return is_floating(config::type_named(of_member.word(type))) ? ElementType::float64
                                                                 : ElementType::int64;
  }
  return ElementType::float64;  // `where` leaves out every variant that would say
}

OwnBuffers add_own_buffers(const Context& context, Point& point) {
  const std::vector<config::Buffer>& declared = context.planned.experiment.buffers;
  OwnBuffers own;
  for (std::size_t k = 0; k < declared.size(); ++k) {
    if (!declared[k].type || context.lacks_param_of(*declared[k].type)) continue;
    const ElementType type = config::type_named(context.word(*declared[k].type));
    if (type == point.buffers[k].type) continue;
    while (own.indices.size() <= k) own.indices.push_back(own.indices.size());
    own.indices[k] =
        std::ranges::find_if(point.buffers,
                             [&](const Buffer& buffer) {
                               return buffer.converted_from == k && buffer.type == type;
                             }) -
        point.buffers.begin();
    if (own.indices[k] < point.buffers.size()) continue;
    const Buffer& from = point.buffers[k];
    point.buffers.push_back({from.name, type, from.size, std::nullopt, from.shape, k});
  }
  return own;
}

}  // namespace gpuexp::plan
