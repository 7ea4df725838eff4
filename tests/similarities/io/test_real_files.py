import numpy as np
import pytest

from similarities import read_labels, read_matrix

CELLS = [
    ("phylip_square.dist", "Alpha", "Gamma", 2),
    ("phylip_lower.dist", "Alpha", "Gamma", 2),
    ("phylip_upper.dist", "Gamma", "Alpha", 2),
    ("phylip_lower_spaces_in_names.dist", "Human", "Chimp", 0.2712),
    ("phylip_square_wrapped.dist", "Athens", "Barcelona", 3313),
    ("skbio_numeric_ids_vegan.tsv", "18", "15", 0.452897),
    ("bare_no_ids_vegan.txt", 0, 1, 0.531002),
    ("csv_rdatasets_voting.csv", "Hunt(R)", "Sandman(R)", 8),
    ("csv_lower_NA_cities.csv", "Água Clara", "Bataiporã", 346),
    ("csv_padded_dendropy.csv", "d", "e", 3),
    ("semicolon_comma_cities.csv", "Salvador", "São Luis", 1325.04),
    ("r_write_csv_eurodist.csv", "Athens", "Barcelona", 3313),
    ("r_write_table_eurodist.txt", "Athens", "Barcelona", 3313),
    ("r_write_csv2_harman74.csv", "VisualPerception", "Cubes", 0.318),
    ("mothur_column_3.dist", "U68591", "U68590", 0.3347),
    ("mothur_column_cutoff.dist", "U68602", "U68598", 0.090237),
    ("mothur_column_cutoff.dist", "U68602", "U68605", np.nan),
    ("mash_dist_3x1.tsv", "genome1.fna", "reads", 0.12101),
    ("mash_dist_5x5.tsv", "genomes/Enterococcus_faecalis_T2.fna", None, 0),
    ("voting_square.mat", "Hunt(R)", "Sandman(R)", 8),
    ("voting_pdist.mat", 0, 1, 8),
    ("libsvm_precomputed.txt", "1", "4", 4),
    ("libsvm_precomputed.txt", "3", "3", 6),
]


@pytest.mark.parametrize(("name", "row", "column", "value"), CELLS)
def test_true_values(data_folder, name, row, column, value):
    cell = read_matrix(data_folder / "files" / name).select([row], [column or row])[0, 0]
    np.testing.assert_allclose(cell, value, atol=1e-6)


def test_qiime_labels_align_by_id(data_folder):
    ids = read_matrix(data_folder / "files/qiime_frameSeries_dm.tsv").row_ids
    labels = read_labels(data_folder / "files/qiime_frameSeries_labels.tsv", ids=ids)
    assert sorted(labels.value_counts()) == [5, 37]
    assert (labels[list(ids)].to_numpy() != labels.to_numpy()).sum() == 10


def test_every_sheet_is_right_or_refused(data_folder):
    def read(sheet, **options):
        return read_matrix(data_folder / "files/excel_distances.xlsx", sheet=sheet, **options)

    assert read("cities").select(["Berlin"], ["Brussels"])[0, 0] == 651.62
    for half in ("lower", "upper"):
        with pytest.raises(ValueError, match="diagonal=True or False"):
            read(f"{half}_no_labels")
        for rest in ("no_labels", "row_labels", "col_labels", "both_labels", "with_diag"):
            values = read(f"{half}_{rest}", diagonal=False if rest == "no_labels" else None).values
            assert values.shape == (4, 4)
            assert (values[0, 1], values[1, 0], values[2, 3]) == (1528.13, 1528.13, 651.62)
    for rest in ("both", "row_labels", "col_labels", "no_labels"):
        np.testing.assert_equal(read(f"non_square_{rest}").values[0], [5, 5, np.nan, 47, 7, 4])
    np.testing.assert_equal(read("with_nans").values[2], [2, np.nan, 3, 5])
    assert read("just_numbers").values.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert read("numbers_upper_left").values.tolist() == [[1.2, 4.6, 1.8], [2.6, 6.4, 1.7]]
    refused = {"non_square_off": "B16", "non_square_off_err": "B16", "no data": "empty"}
    for sheet, cause in (refused | {None: "sheet one of.*'cities'"}).items():
        with pytest.raises(ValueError, match=cause):
            read(sheet)
