/* Runs the clusters of isl's scheduler in their topological order. isl 0.27 would first look for
 * independent ones, and can crash there. The plan takes them one after the other anyway.
 */
#define isl_scc_graph_decompose polly_rs_unused_decomposition
#include "isl_scheduler_scc.c"
#undef isl_scc_graph_decompose

isl_schedule_node *isl_scc_graph_decompose(struct isl_scc_graph *graph, isl_schedule_node *node) {
  return graph ? isl_scc_graph_chain(graph, node) : isl_schedule_node_free(node);
}
