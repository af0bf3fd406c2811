gpuexp_library(report compare.cpp csv.cpp evidence.cpp explain.cpp explain_diff.cpp html.cpp
               html_table.cpp notes.cpp numbers.cpp phrases.cpp plot_axis.cpp plot_charts.cpp
               plot_measures.cpp plots.cpp point_table.cpp svg.cpp sweep.cpp sweep_table.cpp
               sweep_winners.cpp table.cpp terminal.cpp
               USES results)
