# The example: 944 voters in the 1996 US election. README.md in this folder lists every key.
datasets:
  election:
    path: config/election-1996.csv
    variables:
      age: {bins: [30, 45, 65]}
      party:
        levels: [Strong Democrat, Weak Democrat, Leans Democrat, Independent,
                 Leans Republican, Weak Republican, Strong Republican]
      own_politics:
        levels: [Extremely liberal, Liberal, Slightly liberal, Moderate,
                 Slightly conservative, Conservative, Extremely conservative]
      view_of_*:
        levels: [Extremely liberal, Liberal, Slightly liberal, Moderate,
                 Slightly conservative, Conservative, Extremely conservative]
      education:
        levels: [Grade 8 or less, Some high school, High school, Some college, College degree, Master's degree, PhD]
      income:
        levels: [Under $15k, $15k to $30k, $30k to $50k, $50k to $75k, $75k or more]

analyses:
  all_pairs: {}
  vote_within_party:
    targets: [vote]
    strata: [party]
