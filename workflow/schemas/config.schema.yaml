# Generated from the config model by `python -m pairbayes.config.reference`.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  AnalysisConfig:
    additionalProperties: false
    properties:
      targets:
        anyOf:
        - anyOf:
          - items:
              anyOf:
              - type: string
              - type: number
              - type: boolean
            type: array
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          minItems: 1
        - type: 'null'
        default: null
        description: Only pairs with one of these variables, by name or pattern.
        title: Targets
      against:
        anyOf:
        - anyOf:
          - items:
              anyOf:
              - type: string
              - type: number
              - type: boolean
            type: array
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          minItems: 1
        - type: 'null'
        default: null
        description: 'With `targets`: the other side.'
        title: Against
      pairs:
        anyOf:
        - items:
            maxItems: 2
            minItems: 2
            prefixItems:
            - anyOf:
              - type: string
              - type: number
              - type: boolean
            - anyOf:
              - type: string
              - type: number
              - type: boolean
            type: array
          minItems: 1
          type: array
        - type: 'null'
        default: null
        description: Exactly these pairs, such as `[[a, b], [a, c]]`.
        title: Pairs
      where:
        additionalProperties:
          anyOf:
          - items:
              anyOf:
              - type: string
              - type: number
              - type: boolean
            minItems: 1
            type: array
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          - $ref: '#/$defs/Range'
        default: {}
        description: 'Keep the records with one of the listed levels, or in a range such as `{min: 20, max: 64}`.'
        title: Where
        type: object
      strata:
        anyOf:
        - items:
            anyOf:
            - type: string
            - type: number
            - type: boolean
          type: array
        - anyOf:
          - type: string
          - type: number
          - type: boolean
        default: []
        description: Test within each combination of these variables.
        title: Strata
      match_on:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: 'A numeric column, or `item_count`: test within groups of 8 neighbouring records.'
        title: Match On
      tree:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'A Newick file whose tips are record ids: test changes on branches.'
        title: Tree
      missing:
        default: pairwise
        description: Drop a record for the pair, drop it for all pairs, or make missing a level.
        enum:
        - pairwise
        - listwise
        - level
        title: Missing
        type: string
      min_count:
        default: 1
        description: Skip variables with fewer records than this outside their commonest level.
        minimum: 0
        title: Min Count
        type: integer
      prior:
        anyOf:
        - enum:
          - mixture
          - centred
          - uniform
          type: string
        - $ref: '#/$defs/MixturePrior'
        - $ref: '#/$defs/CentredPrior'
        - $ref: '#/$defs/UniformPrior'
        - $ref: '#/$defs/ExplicitPrior'
        default: mixture
        description: A mapping as below, or just its type.
        title: Prior
      alternative:
        default: two-sided
        description: '`positive` is an odds ratio above 1 or, under `mixture`, a rising trend.'
        enum:
        - two-sided
        - positive
        - negative
        title: Alternative
        type: string
      dataset:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: The dataset's name. Optional when there is one.
        title: Dataset
      compare:
        additionalProperties:
          anyOf:
          - enum:
            - mixture
            - centred
            - uniform
            type: string
          - $ref: '#/$defs/MixturePrior'
          - $ref: '#/$defs/CentredPrior'
          - $ref: '#/$defs/UniformPrior'
          - $ref: '#/$defs/ExplicitPrior'
        default:
          uniform: uniform
        description: More priors; each adds a column `lbf_<name>`.
        title: Compare
        type: object
      prior_probability:
        anyOf:
        - exclusiveMaximum: 1
          exclusiveMinimum: 0
          type: number
        - const: estimate
          type: string
        default: 0.5
        description: The prior probability of association, or `estimate` to fit it to all the pairs.
        title: Prior Probability
      top:
        anyOf:
        - ge: 1
          type: integer
        - const: all
          type: string
        default: 1000000
        description: The most rows in ranked.tsv and skipped.tsv, or `all`.
        title: Top
    title: AnalysisConfig
    type: object
  CentredPrior:
    additionalProperties: false
    properties:
      type:
        const: centred
        default: centred
        description: Both models expect the observed margins. Implied by `concentration` alone.
        title: Type
        type: string
      concentration:
        anyOf:
        - items:
            type: number
          minItems: 1
          type: array
        - type: number
        default:
        - 1.0
        description: Larger values expect weaker association. A list averages the Bayes factors.
        title: Concentration
    title: CentredPrior
    type: object
  DatasetConfig:
    additionalProperties: false
    properties:
      path:
        description: The file. Its suffix selects the [format](../docs/input.md#formats).
        minLength: 1
        title: Path
        type: string
      layout:
        anyOf:
        - enum:
          - records
          - transposed
          - long
          - baskets
          - crosstab
          type: string
        - type: 'null'
        default: null
        description: 'A row is a record, a variable (`transposed`), an id and item (`long`), a record''s items (`baskets`)
          or a table''s row. Default: that of a known tool''s output, else `records`.'
        title: Layout
      delimiter:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'The separator of a text file. Default: recognised.'
        title: Delimiter
      quotes:
        default: true
        description: '`false` reads a `"` in a text file as plain text.'
        title: Quotes
        type: boolean
      decimal:
        anyOf:
        - enum:
          - .
          - ','
          type: string
        - type: 'null'
        default: null
        description: 'The decimal mark of numbers. Default: recognised.'
        title: Decimal
      encoding:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The encoding of a text file, such as `cp1252`. Default: UTF-8.'
        title: Encoding
      sheet:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: The sheet of a workbook.
        title: Sheet
      skip_rows:
        anyOf:
        - minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Lines above the header. Default: a title is recognised.'
        title: Skip Rows
      skip_footer:
        anyOf:
        - minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Rows below the table. Default: notes are recognised.'
        title: Skip Footer
      header:
        anyOf:
        - minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: Header rows; default 1. 0 names the columns V1, V2, ...; several join with ` | `.
        title: Header
      id:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: The column of record keys (`records`, `long`) or of variable names (`transposed`).
        title: Id
      count:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: The column that says how many records each row stands for.
        title: Count
      weight:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: 'The column of survey weights. Default: an SPSS file''s own.'
        title: Weight
      cluster:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: The sampling unit, household or person; nested in `design_strata`.
        title: Cluster
      design_strata:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: The column of the survey's sampling strata.
        title: Design Strata
      filter:
        anyOf:
        - additionalProperties:
            anyOf:
            - items:
                anyOf:
                - type: string
                - type: number
                - type: boolean
              type: array
            - anyOf:
              - type: string
              - type: number
              - type: boolean
          type: object
        - type: 'null'
        default: null
        description: Keep the file's rows that have one of the listed labels in each column. `{}` keeps all of a MAF.
        title: Filter
      item:
        anyOf:
        - anyOf:
          - items:
              anyOf:
              - type: string
              - type: number
              - type: boolean
            type: array
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          minItems: 1
        - type: 'null'
        default: null
        description: '`long`, `baskets`: the columns whose labels each become a variable.'
        title: Item
      value:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: '`long`: the column of levels. Without it each item is 0 or 1.'
        title: Value
      absent:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: '`long` with `value`: the level of a sample that has no row, or `NA`.'
        title: Absent
      samples:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: '`long`: a file with every id, one a line, including those with no row.'
        title: Samples
      names:
        anyOf:
        - maxItems: 2
          minItems: 2
          prefixItems:
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          type: array
        - type: 'null'
        default: null
        description: '`crosstab`: the names of the variables down the side and across the top.'
        title: Names
      join:
        anyOf:
        - items:
            anyOf:
            - type: string
            - type: number
            - type: boolean
          type: array
        - anyOf:
          - type: string
          - type: number
          - type: boolean
        default: []
        description: Other datasets whose variables are added, matched by `id`.
        title: Join
      missing:
        anyOf:
        - items:
            anyOf:
            - type: string
            - type: number
            - type: boolean
          type: array
        - anyOf:
          - type: string
          - type: number
          - type: boolean
        - type: 'null'
        default: null
        description: 'The tokens that mean missing. Default: `["", NA, N/A, NaN, "NULL", "?"]`.'
        title: Missing
      exact:
        default: false
        description: 'Take labels as they are: no merged spellings, no guessed missing marks.'
        title: Exact
        type: boolean
      exclude:
        anyOf:
        - items:
            anyOf:
            - type: string
            - type: number
            - type: boolean
          type: array
        - anyOf:
          - type: string
          - type: number
          - type: boolean
        default: []
        description: Columns of the file to leave out, by name or pattern.
        title: Exclude
      as:
        anyOf:
        - enum:
          - category
          - number
          - presence
          type: string
        - type: 'null'
        default: null
        description: The default `as` of every variable.
        title: As
      variables:
        additionalProperties:
          $ref: '#/$defs/VariableConfig'
        default: {}
        description: Settings for single columns, by name.
        title: Variables
        type: object
    required:
    - path
    title: DatasetConfig
    type: object
  ExplicitPrior:
    additionalProperties: false
    properties:
      type:
        const: explicit
        default: explicit
        description: Every hyperparameter is given.
        title: Type
        type: string
      alpha:
        anyOf:
        - type: number
        - items:
            type: number
          minItems: 2
          type: array
        description: 'Rows under independence: a number, or one for each row.'
        title: Alpha
      beta:
        anyOf:
        - type: number
        - items:
            type: number
          minItems: 2
          type: array
        description: 'Columns under independence: a number, or one for each column.'
        title: Beta
      gamma:
        anyOf:
        - type: number
        - items:
            items:
              type: number
            minItems: 2
            type: array
          minItems: 2
          type: array
        description: 'Cells under association: a number, or a list of rows.'
        title: Gamma
    required:
    - alpha
    - beta
    - gamma
    title: ExplicitPrior
    type: object
  MixturePrior:
    additionalProperties: false
    properties:
      type:
        const: mixture
        default: mixture
        description: '`centred`, averaged with tests for trends and rare pairs.'
        title: Type
        type: string
      concentration:
        anyOf:
        - items:
            type: number
          minItems: 1
          type: array
        - type: number
        default:
        - 1.0
        - 8.0
        - 64.0
        description: The concentrations of the centred part.
        title: Concentration
      trend:
        default: true
        description: '`false` ignores the order of levels.'
        title: Trend
        type: boolean
    title: MixturePrior
    type: object
  Range:
    additionalProperties: false
    properties:
      min:
        anyOf:
        - type: number
        - type: 'null'
        default: null
        description: The lowest value to keep.
        title: Min
      max:
        anyOf:
        - type: number
        - type: 'null'
        default: null
        description: The highest value to keep.
        title: Max
    title: Range
    type: object
  UniformPrior:
    additionalProperties: false
    properties:
      type:
        const: uniform
        default: uniform
        description: The Gunel–Dickey test of R's BayesFactor and JASP.
        title: Type
        type: string
      concentration:
        default: 1.0
        description: The hyperparameter of every cell.
        title: Concentration
        type: number
      sampling:
        default: joint
        description: 'What the design fixed: the total, one margin (`rows` is variable_a''s), nothing, or both.'
        enum:
        - joint
        - rows
        - columns
        - poisson
        - hypergeometric
        title: Sampling
        type: string
    title: UniformPrior
    type: object
  VariableConfig:
    additionalProperties: false
    properties:
      as:
        anyOf:
        - enum:
          - category
          - number
          - presence
          type: string
        - type: 'null'
        default: null
        description: '`category` keeps every label; `number` bins; `presence` makes blank, 0 or `no` a 0, the rest a 1.'
        title: As
      levels:
        anyOf:
        - anyOf:
          - items:
              anyOf:
              - type: string
              - type: number
              - type: boolean
            type: array
          - anyOf:
            - type: string
            - type: number
            - type: boolean
          minItems: 1
        - type: 'null'
        default: null
        description: The levels in order. Another label is an error; an empty level stays.
        title: Levels
      ordered:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: 'Whether the level order is meaningful. Default: true for numbers, bins, `levels`, value codes and ordered
          categoricals.'
        title: Ordered
      missing:
        anyOf:
        - items:
            anyOf:
            - type: string
            - type: number
            - type: boolean
          type: array
        - anyOf:
          - type: string
          - type: number
          - type: boolean
        - type: 'null'
        default: null
        description: Replaces the dataset's `missing` for this column.
        title: Missing
      recode:
        additionalProperties:
          anyOf:
          - type: string
          - type: number
          - type: boolean
        default: {}
        description: 'New labels for old ones, such as `{M: male}`.'
        title: Recode
        type: object
      bins:
        anyOf:
        - maximum: 5000
          minimum: 2
          type: integer
        - items:
            type: number
          minItems: 1
          type: array
        - type: 'null'
        default: null
        description: A number of quantile bins, or a rising list of edges.
        title: Bins
      split:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'The separator of a multiple-choice column: each option becomes a 0/1 variable.'
        title: Split
      label:
        anyOf:
        - type: string
        - type: number
        - type: boolean
        - type: 'null'
        default: null
        description: 'A description. Default: the file''s variable label or annotation.'
        title: Label
      exact:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Replaces the dataset's `exact` for this column.
        title: Exact
    title: VariableConfig
    type: object
additionalProperties: false
properties:
  output_dir:
    default: results
    description: Each analysis writes to a subdirectory of it.
    minLength: 1
    title: Output Dir
    type: string
  cache_dir:
    default: .pairbayes
    description: Intermediates, logs and benchmarks. Only their owner can read them.
    minLength: 1
    title: Cache Dir
    type: string
  shards:
    default: 1
    description: Jobs for counting and for scoring. It never changes a result.
    maximum: 10000
    minimum: 1
    title: Shards
    type: integer
  datasets:
    additionalProperties:
      $ref: '#/$defs/DatasetConfig'
    description: The input files, by name.
    minProperties: 1
    title: Datasets
    type: object
  analyses:
    additionalProperties:
      $ref: '#/$defs/AnalysisConfig'
    default: {}
    description: 'The analyses, by name. Default: one for each dataset, with its name.'
    title: Analyses
    type: object
required:
- datasets
title: Config
type: object
