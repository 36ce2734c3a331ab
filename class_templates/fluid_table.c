/* cosmogen-esr: a dark-energy fluid that CLASS reads as a table. Included by background.c.

   fluid_equation_of_state = table
   fld_table_size = N
   fld_table_0 = ln a, ln(rho/rho_0), w, dw/dln a      (and so on, with ln a rising to 0)
   fld_perturbations = yes | no

   Each node has its own key, because CLASS cuts an argument at 1,024 characters. */

enum {NODE_LN_A, NODE_LN_RHO, NODE_W, NODE_DW, NODE_SIZE};

int fluid_table_read(struct file_content * pfc, struct background * pba, ErrorMsg errmsg) {

  const int capacity = sizeof(pba->fld_table) / sizeof(double) / NODE_SIZE;
  char key[32];
  double * values;
  double * node = pba->fld_table;
  int index, column, count, found;

  class_call(parser_read_int(pfc, "fld_table_size", &(pba->fld_table_size), &found, errmsg),
             errmsg, errmsg);
  class_test(found == _FALSE_ || pba->fld_table_size < 2 || pba->fld_table_size > capacity,
             errmsg, "fld_table_size must be given, and lie between 2 and %d", capacity);

  for (index = 0; index < pba->fld_table_size; index++) {
    node = pba->fld_table + index * NODE_SIZE;
    snprintf(key, sizeof(key), "fld_table_%d", index);
    class_call(parser_read_list_of_doubles(pfc, key, &count, &values, &found, errmsg),
               errmsg, errmsg);
    class_test(found == _FALSE_, errmsg, "%s is missing", key);
    for (column = 0; column < NODE_SIZE; column++)
      node[column] = count == NODE_SIZE ? values[column] : NAN;
    free(values);
    for (column = 0; column < NODE_SIZE; column++)
      class_test(!isfinite(node[column]), errmsg, "%s must hold four finite numbers", key);
    class_test(index > 0 && node[NODE_LN_A] <= node[NODE_LN_A - NODE_SIZE],
               errmsg, "ln a must rise, and does not at %s", key);
  }
  class_test(node[NODE_LN_A] != 0. || node[NODE_LN_RHO] != 0.,
             errmsg, "%s, the last node, must have ln a = 0 and ln(rho/rho_0) = 0", key);

  return _SUCCESS_;
}

/* The cubic through two values and their slopes, at 0 <= t <= 1. Slopes are per unit of t. */
static double hermite(double t, double y0, double y1, double slope0, double slope1) {
  return y0 + t * (slope0 + t * (3. * (y1 - y0) - 2. * slope0 - slope1
                                 + t * (2. * (y0 - y1) + slope0 + slope1)));
}

static double hermite_slope(double t, double y0, double y1, double slope0, double slope1) {
  return slope0 + t * (6. * (y1 - y0) - 4. * slope0 - 2. * slope1
                       + 3. * t * (2. * (y0 - y1) + slope0 + slope1));
}

/* Beyond either end of the table, w is constant. CLASS also asks for a = 0. */
static int fluid_table_at(struct background * pba, double a,
                          double * w, double * dw_over_da, double * ln_rho) {

  const double ln_a = log(MAX(a, DBL_MIN));
  const double * left = pba->fld_table;
  const double * right = left + (pba->fld_table_size - 1) * NODE_SIZE;
  const double * node;
  double width, t;

  if (ln_a <= left[NODE_LN_A] || ln_a > right[NODE_LN_A]) {
    node = ln_a > right[NODE_LN_A] ? right : left;
    *w = node[NODE_W];
    *dw_over_da = 0.;
    *ln_rho = node[NODE_LN_RHO] - 3. * (1. + *w) * (ln_a - node[NODE_LN_A]);
    return _SUCCESS_;
  }

  while (right - left > NODE_SIZE) {
    node = left + (right - left) / (2 * NODE_SIZE) * NODE_SIZE;
    if (node[NODE_LN_A] < ln_a) left = node; else right = node;
  }
  width = right[NODE_LN_A] - left[NODE_LN_A];
  t = (ln_a - left[NODE_LN_A]) / width;

  *ln_rho = hermite(t, left[NODE_LN_RHO], right[NODE_LN_RHO],
                    -3. * (1. + left[NODE_W]) * width, -3. * (1. + right[NODE_W]) * width);
  *w = hermite(t, left[NODE_W], right[NODE_W], left[NODE_DW] * width, right[NODE_DW] * width);
  *dw_over_da = hermite_slope(t, left[NODE_W], right[NODE_W],
                              left[NODE_DW] * width, right[NODE_DW] * width) / (width * a);
  return _SUCCESS_;
}
